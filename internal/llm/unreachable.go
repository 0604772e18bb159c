package llm

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"syscall"
)

// unreachable is a request that got no HTTP answer.
type unreachable struct {
	host  string
	cause error
}

func (u *unreachable) Unwrap() error { return u.cause }

func (u *unreachable) Error() string {
	return fmt.Sprintf("cannot reach the provider at %s: %s", u.host, u.reason())
}

func (u *unreachable) reason() string {
	_, unknownName := errors.AsType[*net.DNSError](u.cause)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](u.cause)
	switch {
	case errors.Is(u.cause, syscall.ECONNREFUSED):
		return "connection refused; check the base URL, and that the server is running"
	case errors.Is(u.cause, http.ErrSchemeMismatch):
		return "it does not use TLS; start the base URL with http://"
	case errors.Is(u.cause, io.EOF) || errors.Is(u.cause, syscall.ECONNRESET):
		return "it closed the connection without an answer"
	case unknownName:
		return "its name could not be looked up; check the base URL and the network"
	case untrusted:
		return "its certificate is not trusted; check the base URL, or name your authority's certificate in SSL_CERT_FILE"
	}
	if failed, ok := errors.AsType[*url.Error](u.cause); ok {
		return failed.Err.Error()
	}
	return u.cause.Error()
}
