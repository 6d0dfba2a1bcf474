// Package version names the build.
package version

// Version is the release. It is a constant, not the commit, so that a commit
// which leaves the agent alone also leaves the cached image valid.
const Version = "0.1.0"
