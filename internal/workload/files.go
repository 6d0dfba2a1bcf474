package workload

import (
	"fmt"
	"strings"

	"hcilab/internal/text"
)

// Text gives one of a blueprint's files, with LF line ends.
func Text(files map[string]string, name string) (string, error) {
	source, ok := files[name]
	if !ok {
		return "", fmt.Errorf("the blueprint has no file %q", name)
	}
	return strings.ReplaceAll(text.Decode(source), "\r\n", "\n"), nil
}
