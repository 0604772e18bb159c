// Package draw is the only source of chance in a world. It relies on nothing but SHA-256 and
// ChaCha8's output, which their specifications fix for good.
package draw

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"strconv"
)

// Alphabets for Token.
const (
	Hex    = "0123456789abcdef"
	Base64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	Lower  = "abcdefghijklmnopqrstuvwxyz0123456789"
	Mixed  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ" + Lower
)

// Source is a world's root secret. Each part of a world draws from a named stream of its own,
// so more draws in one part move nothing in another.
type Source [sha256.Size]byte

// NewSource derives the secret of the world with this name.
func NewSource(key, name string) Source {
	// HMAC pads a short key with zeros, so the length is included to keep "k" and "k\x00" apart.
	mac := hmac.New(sha256.New, []byte(key))
	_, _ = fmt.Fprintf(mac, "postmortem world/%d/%s", len(key), name)
	return Source(mac.Sum(nil))
}

// Part derives a secret for one part of a world, such as a host, whose streams then have names of their own.
func (s Source) Part(name string) Source { return sha256.Sum256(append(s[:], "part/"+name...)) }

// Stream starts the named stream from its beginning.
func (s Source) Stream(name string) Stream {
	return Stream{rand.NewChaCha8(sha256.Sum256(append(s[:], name...)))}
}

// Stream draws integers. Its copies share one position.
type Stream struct{ chacha *rand.ChaCha8 }

// The bias is below n/2^64.
func (s Stream) below(n uint64) uint64 {
	value, _ := bits.Mul64(s.chacha.Uint64(), n)
	return value
}

// Between draws from low to high, both included.
func (s Stream) Between(low, high int) int { return low + int(s.below(uint64(high-low+1))) }

// OneIn is true once in n draws, and never if n is 0.
func (s Stream) OneIn(n int) bool { return n > 0 && s.below(uint64(n)) == 0 }

// Percent is true in so many draws of a hundred.
func (s Stream) Percent(chance int) bool { return int(s.below(100)) < chance }

// Number is Between, in decimal.
func (s Stream) Number(low, high int) string { return strconv.Itoa(s.Between(low, high)) }

// Token draws text from an alphabet.
func (s Stream) Token(alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[s.below(uint64(len(alphabet)))]
	}
	return string(text)
}

// Bytes draws arbitrary bytes.
func (s Stream) Bytes(length int) []byte {
	drawn := make([]byte, length)
	for i := range drawn {
		drawn[i] = byte(s.chacha.Uint64())
	}
	return drawn
}

// Of picks one of its arguments.
func (s Stream) Of(choices ...string) string { return Pick(s, choices) }

// Pick draws one of the choices.
func Pick[T any](s Stream, choices []T) T { return choices[s.below(uint64(len(choices)))] }

// Sample draws n different choices, in random order.
func Sample[T any](s Stream, choices []T, n int) []T {
	pool := append([]T(nil), choices...)
	for i := range n {
		j := s.Between(i, len(pool)-1)
		pool[i], pool[j] = pool[j], pool[i]
	}
	return pool[:n]
}

// Shuffled gives the choices in random order.
func Shuffled[T any](s Stream, choices []T) []T { return Sample(s, choices, len(choices)) }

// Seconds draws nanoseconds from low to high, both included, a whole number of seconds after low.
func Seconds[T ~int64](s Stream, low, high T) T {
	const second = 1e9
	return low + T(s.below(uint64((high-low)/second+1)))*second
}
