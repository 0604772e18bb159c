package worldgen

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"strconv"
)

// source is a world's root secret. Each part of a world draws from a named stream of its own,
// so more draws in one part move nothing in another.
type source [sha256.Size]byte

func newSource(id ID) source {
	// HMAC pads a short key with zeros, so the length is included to keep "k" and "k\x00" apart.
	mac := hmac.New(sha256.New, []byte(id.Key))
	_, _ = fmt.Fprintf(mac, "postmortem world/%d/%s/%s/%d", len(id.Key), id.Task, id.Split, id.Seed)
	return source(mac.Sum(nil))
}

func (s source) stream(name string) stream {
	return stream{rand.NewChaCha8(sha256.Sum256(append(s[:], name...)))}
}

// stream relies on nothing but ChaCha8's output, which its specification fixes for good.
type stream struct{ chacha *rand.ChaCha8 }

// between draws from low to high, both included. The bias is below (high-low)/2^64.
func (s stream) between(low, high int) int {
	return low + int(s.below(uint64(high-low+1)))
}

func (s stream) below(n uint64) uint64 {
	value, _ := bits.Mul64(s.chacha.Uint64(), n)
	return value
}

// during draws a whole number of seconds from low to high, both included.
func (s stream) during(low, high Time) Time {
	return low + Time(s.below(uint64((high-low)/second+1)))*second
}

func (s stream) number(low, high int) string { return strconv.Itoa(s.between(low, high)) }

func (s stream) token(alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[s.below(uint64(len(alphabet)))]
	}
	return string(text)
}

func pick[T any](s stream, choices []T) T { return choices[s.below(uint64(len(choices)))] }

const (
	hexDigits    = "0123456789abcdef"
	base64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
)
