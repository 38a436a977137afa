package loopback

import (
	"context"
	"fmt"
	"io"
	"net/http"
)

// Get returns the body of a plain HTTP answer. Any status but 200 is an error.
func Get(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}

// Probe returns nil if url answers 200.
func Probe(ctx context.Context, url string) error {
	_, err := Get(ctx, url)
	return err
}
