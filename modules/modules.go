// Package modules builds the planner into hcilab, for `hcilab check`.
package modules

import "embed"

// FS holds the root module check, all that it calls, and each platform's limits.
//
//go:embed check/*.tf experiment/*.tf experiment/*/*.tf */limits.yaml
var FS embed.FS
