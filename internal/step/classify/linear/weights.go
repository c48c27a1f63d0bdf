package linear

import (
	"crypto/sha256"
	_ "embed" // For the shipped weights.
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
)

const (
	// format changes whenever the features do, since weights mean nothing without theirs.
	format       = 2
	maxFileBytes = 16 << 20
)

// Weights is a trained model. The JSON names are a storage format.
type Weights struct {
	Format int `json:"format"`
	// Checksum is the SHA-256 of the file with this field empty.
	Checksum string `json:"sha256"`
	// Shift is added to a comment's log odds, to put the chosen cut at OperatingPoint.
	Shift    float64            `json:"shift"`
	Features map[string]float64 `json:"features"`
}

//go:embed weights.json
var shippedFile []byte

// shipped checks no format, so that the next format's weights can be trained by the binary that is to ship them.
var shipped = sync.OnceValues(func() (w *Weights, err error) {
	err = json.Unmarshal(shippedFile, &w)
	return w, err
})

// Load returns the weights in a file, or the shipped ones where there is no file.
func Load(path string) (weights *Weights, own bool, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		weights, err = shipped()
		return weights, false, err
	}
	var data []byte
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxFileBytes))
	}
	if err == nil {
		weights, err = decode(data)
	}
	if err != nil {
		return nil, true, fmt.Errorf("run `reviewloop intents train --reset` to go back to the shipped weights, since those in %s cannot be used: %w", path, err)
	}
	return weights, true, nil
}

func decode(data []byte) (*Weights, error) {
	var w Weights
	if err := json.Unmarshal(data, &w); err != nil {
		return nil, fmt.Errorf("the file is damaged: %w", err)
	}
	switch {
	case w.Format != format && w.Checksum != "":
		return nil, fmt.Errorf("they have format %d, and this version reads format %d", w.Format, format)
	case w.Checksum != w.sum():
		return nil, errors.New("the file is damaged: its checksum is wrong")
	}
	return &w, nil
}

// Encode returns the weights as a file.
func (w *Weights) Encode() []byte {
	data, _ := json.MarshalIndent(w, "", "") // Only a number that is not finite could fail, and training makes none.
	return append(data, '\n')
}

func (w *Weights) sum() string {
	unsigned := *w
	unsigned.Checksum = ""
	sum := sha256.Sum256(unsigned.Encode())
	return hex.EncodeToString(sum[:])
}
