package nutanix

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// apiError is a request that Prism refused.
type apiError struct {
	request string
	status  int
	message string
}

var fixes = map[int]string{
	http.StatusUnauthorized: "check NUTANIX_USERNAME and NUTANIX_PASSWORD, or NUTANIX_API_KEY",
	http.StatusForbidden:    "the user lacks a privilege; docs/nutanix.md lists them",
	http.StatusNotFound:     "it is gone, or NUTANIX_ENDPOINT is not Prism Central 7.5 or later",
}

func (e *apiError) Error() string {
	text := fmt.Sprintf("%s: %d %s", e.request, e.status, http.StatusText(e.status))
	if e.message != "" {
		text += ": " + e.message
	}
	if fix, ok := fixes[e.status]; ok {
		text += "; " + fix
	}
	return text
}

// statusOf is the status with which Prism refused a request, or 0 for any other error.
func statusOf(err error) int {
	if refused, ok := errors.AsType[*apiError](err); ok {
		return refused.status
	}
	return 0
}

// messageOf finds the messages in an error of the v4 or the v3 API.
func messageOf(answer []byte) string {
	type messages []struct{ Message string }
	var known struct {
		Data struct{ Error messages }
		List messages `json:"message_list"`
	}
	if json.Unmarshal(answer, &known) != nil {
		return fmt.Sprintf("%.300q", answer)
	}
	var texts []string
	for _, m := range append(known.Data.Error, known.List...) {
		texts = append(texts, m.Message)
	}
	return strings.Join(texts, ", ")
}
