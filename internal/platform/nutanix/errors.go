package nutanix

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

var errUnreachable = errors.New("cannot reach Prism Central")

// apiError is a request that Prism refused.
type apiError struct {
	request string
	status  int
	message string
	fix     string
}

var fixes = map[int]string{
	http.StatusUnauthorized: "check NUTANIX_USERNAME and NUTANIX_PASSWORD, or NUTANIX_API_KEY",
	http.StatusForbidden:    "the user lacks a privilege; docs/nutanix.md lists them",
	http.StatusNotFound:     "it is gone, or NUTANIX_ENDPOINT is not Prism Central 2024.3 or later",
}

func (e *apiError) Error() string {
	text := fmt.Sprintf("%s: %d %s", e.request, e.status, http.StatusText(e.status))
	if e.message != "" {
		text += ": " + e.message
	}
	if e.fix != "" {
		text += "; " + e.fix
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

// isOutage says that Prism gave no answer of its own, so that a later try may get one.
func isOutage(err error) bool {
	return errors.Is(err, errUnreachable) || isGateway(statusOf(err)) || statusOf(err) == http.StatusTooManyRequests
}

func isGateway(status int) bool {
	return status == http.StatusBadGateway || status == http.StatusServiceUnavailable || status == http.StatusGatewayTimeout
}

// isStale says that an entity changed after it was read. A VM's task may be accepted, and fail for that later.
func isStale(err error) bool {
	if failed, ok := errors.AsType[*taskError](err); ok {
		return strings.Contains(failed.reason, "VMM-30303") || strings.Contains(failed.reason, "VM_ETAG_MISMATCH") || strings.Contains(failed.reason, "If-Match")
	}
	return statusOf(err) == http.StatusPreconditionFailed
}

// messageOf gives the reason in a refusal. Each API, its schema check and the gateway before them have
// their own shape, so it takes messages from any depth, and failing that gives the text itself.
func messageOf(answer []byte) string {
	var parsed any
	if json.Unmarshal(answer, &parsed) == nil {
		if found := messagesIn(parsed); len(found) > 0 {
			return strings.Join(found, ", ")
		}
	}
	if answer = bytes.TrimSpace(answer); len(answer) == 0 {
		return ""
	}
	return fmt.Sprintf("%.300q", answer)
}

func messagesIn(part any) (found []string) {
	switch part := part.(type) {
	case []any:
		for _, item := range part {
			found = append(found, messagesIn(item)...)
		}
	case map[string]any:
		text := func(key string) string {
			s, _ := part[key].(string)
			return s
		}
		if message := text("message"); message != "" {
			if tag := cmp.Or(text("code"), text("errorGroup"), text("attributePath"), text("reason")); tag != "" {
				message += " (" + tag + ")"
			}
			found = append(found, message)
		}
		if details, ok := part["details"].(map[string]any); ok && len(details) > 0 { // the v3 API's faulty fields
			found = append(found, strings.TrimPrefix(fmt.Sprint(details), "map"))
		}
		for _, key := range slices.Sorted(maps.Keys(part)) {
			if key != "metadata" && key != "argumentsMap" {
				found = append(found, messagesIn(part[key])...)
			}
		}
	}
	return found
}
