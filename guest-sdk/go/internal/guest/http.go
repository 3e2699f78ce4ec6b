package guest

import (
	"context"
	"errors"
	"io"
	"io/fs"
	_ "unsafe" // for go:linkname

	"carrel/wit"
	"carrel/wit/http"
	"carrel/wit/types"
)

// Send is what net/http calls for each request. Other goroutines run while it waits.
//
//go:linkname Send
func Send(ctx context.Context, method, url string, headers map[string][]string, content []byte) (int, [][2]string, io.ReadCloser, error) {
	if Root == nil {
		return 0, nil, nil, errors.New("an extension cannot make a request before it is activated")
	}
	request := http.Request{Method: Text(method), Url: Text(url), Body: content}
	for name, values := range headers {
		for _, value := range values {
			request.Headers = append(request.Headers, wit.Tuple2[string, string]{F0: Text(name), F1: Text(value)})
		}
	}
	response, err := Wait(ctx, func(origin types.Origin) wit.Result[http.Response, types.Error] {
		return http.Send(Root, origin, request)
	})
	if err != nil {
		return 0, nil, nil, err
	}
	var answered [][2]string
	for _, header := range response.Headers {
		answered = append(answered, [2]string{header.F0, header.F1})
	}
	return int(response.Status), answered, &body{ctx: ctx, id: response.Body}, nil
}

type body struct {
	ctx  context.Context
	id   uint32
	rest []byte
	end  error
}

func (b *body) Read(buffer []byte) (int, error) {
	for len(b.rest) == 0 {
		if b.end != nil {
			return 0, b.end
		}
		piece, err := Wait(b.ctx, func(origin types.Origin) wit.Result[wit.Option[[]byte], types.Error] {
			return http.ReadBody(Root, origin, b.id)
		})
		b.rest, b.end = piece.Some(), err
		if err == nil && piece.Tag() == wit.OptionNone {
			b.end = io.EOF
		}
	}
	count := copy(buffer, b.rest)
	b.rest = b.rest[count:]
	return count, nil
}

func (b *body) Close() error {
	if b.end != io.EOF && b.end != fs.ErrClosed {
		http.CloseBody(Root, b.id)
	}
	b.rest, b.end = nil, fs.ErrClosed
	return nil
}
