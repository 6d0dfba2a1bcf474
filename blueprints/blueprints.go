// Package blueprints builds the catalogue into hcilab, for `hcilab new`.
package blueprints

import "embed"

// FS holds a folder for each blueprint, and schema.json.
//
//go:embed schema.json */*
var FS embed.FS
