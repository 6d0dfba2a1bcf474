package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"hcilab/internal/render/plain"
	"hcilab/internal/store"
)

const jsonFlag = "json"

func addJSONFlag(cmd *cobra.Command) { cmd.Flags().Bool(jsonFlag, false, "print JSON") }

func wantsJSON(cmd *cobra.Command) bool { return cmd.Flag(jsonFlag).Value.String() == "true" }

// answer ends a command with its error, or else with its result as JSON.
func answer(cmd *cobra.Command, result any, err error) error {
	if err != nil {
		return err
	}
	return printJSON(cmd.OutOrStdout(), result)
}

func printf(cmd *cobra.Command, format string, args ...any) error {
	_, err := fmt.Fprintf(cmd.OutOrStdout(), format, args...)
	return err
}

// sayTo prints lines that may hold a platform's or a guest's words.
func sayTo(w io.Writer) func(string) {
	return func(text string) { fmt.Fprintln(w, plain.Line(text)) }
}

func printJSON(w io.Writer, v any) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}

// writeTo replaces a file only once all of its new content is ready. With no path it writes to standard output.
func writeTo(cmd *cobra.Command, path string, write func(io.Writer) error) error {
	if path == "" {
		return write(cmd.OutOrStdout())
	}
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	// A link or a device, such as /dev/stdout, is written through and not replaced.
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, content.Bytes(), 0o644)
	}
	if err := store.Dir(filepath.Dir(path)).Put(cmd.Context(), filepath.Base(path), content.Bytes()); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
