package mcp

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/reviewloop/reviewloop/internal/questions"
)

// maxLine leaves room for escapes, so that a question over the limit is still read, and refused by its tool.
const maxLine = 8 * questions.MaxMessage

// transport gives the SDK only well-formed messages, since it ends the session at any other, and with it every question.
func transport(in io.Reader, out io.Writer, ended func()) sdk.Transport {
	reader, sound := io.Pipe()
	writer := &lockedWriter{out: out}
	go func() {
		defer ended()
		defer sound.Close()
		for lines := bufio.NewReader(in); ; {
			if pass(lines, sound, writer) != nil {
				return
			}
		}
	}()
	return &sdk.IOTransport{Reader: reader, Writer: writer, MaxLineLength: -1}
}

// pass hands one line on, or refuses it.
func pass(lines *bufio.Reader, sound, client io.Writer) error {
	line, err := questions.ReadLine(lines, maxLine)
	switch {
	case errors.Is(err, questions.ErrTooLarge):
		return refuse(client, line, jsonrpc.CodeInvalidRequest, err.Error())
	case err != nil || len(line) == 0:
		return err
	case !json.Valid(line):
		return refuse(client, line, jsonrpc.CodeParseError, "the message is not JSON; send one object on each line")
	}
	if _, err := jsonrpc.DecodeMessage(line); err != nil {
		return refuse(client, line, jsonrpc.CodeInvalidRequest, "the message is not one JSON-RPC 2.0 request or response")
	}
	_, err = sound.Write(append(line, '\n'))
	return err
}

func refuse(client io.Writer, line []byte, code int64, message string) error {
	return json.NewEncoder(client).Encode(map[string]any{
		"jsonrpc": "2.0", "id": questions.FieldOf(line, "id"), "error": jsonrpc.Error{Code: code, Message: message},
	})
}

type lockedWriter struct {
	mu  sync.Mutex
	out io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.out.Write(p)
}

func (*lockedWriter) Close() error { return nil }
