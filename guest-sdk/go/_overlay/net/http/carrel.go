// Requests that go through Carrel. `carrel build` adds this file to the package.

package http

import (
	"context"
	"io"
	"strconv"
	_ "unsafe" // for go:linkname
)

//go:linkname carrelSend carrel/internal/guest.Send
func carrelSend(ctx context.Context, method, url string, headers map[string][]string, body []byte) (int, [][2]string, io.ReadCloser, error)

// RoundTrip has the host make the request. The host does the TLS and chooses the proxy, so the
// transport's own settings have no effect.
func (t *Transport) RoundTrip(request *Request) (*Response, error) {
	var content []byte
	if request.Body != nil {
		defer request.Body.Close()
		var err error
		if content, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
	}
	// The client has made a header of any password.
	url := *request.URL
	url.User = nil
	method := valueOrDefault(request.Method, MethodGet)
	status, headers, body, err := carrelSend(request.Context(), method, url.String(), request.Header, content)
	if err != nil {
		return nil, err
	}
	response := &Response{
		Status:        strconv.Itoa(status) + " " + StatusText(status),
		StatusCode:    status,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        Header{},
		Body:          body,
		ContentLength: -1,
		Request:       request,
	}
	for _, header := range headers {
		response.Header.Add(header[0], header[1])
	}
	if length, err := strconv.ParseInt(response.Header.Get("Content-Length"), 10, 64); err == nil {
		response.ContentLength = length
	}
	return response, nil
}
