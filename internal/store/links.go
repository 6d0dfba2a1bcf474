package store

import (
	"context"
	"net/http"
)

// AnswersHead says whether somebody who has only a URL of the store, and no key, gets a HEAD of it answered.
func (s *S3) AnswersHead(ctx context.Context, link string) (bool, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, link, nil)
	if err != nil {
		return false, err
	}
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return false, err
	}
	return response.StatusCode == http.StatusOK, response.Body.Close()
}
