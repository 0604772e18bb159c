package eval

import (
	"regexp"
	"strings"
)

var (
	rpcFraming = regexp.MustCompile(`rpc error: code = \w+ desc = `)
	// callFailure has the codes that gRPC itself may give a call. What follows a semicolon is our own advice.
	callFailure = regexp.MustCompile(`rpc error: code = (Unavailable|DeadlineExceeded|Canceled|Unimplemented) desc = ("(\\.|[^"\\])*"|[^;\n])*`)
)

const lostConnection = "the connection to the server was lost"

// transportCauses is searched in order. gRPC gives the cause of a failed connection only as text.
var transportCauses = []struct{ sign, cause string }{
	{"connection refused", "nothing is listening at the server's address; check --server, and that `postmortem serve` is running"},
	{"HTTP/1.1 header", "that port speaks HTTP; give --server the gRPC address, which `postmortem serve` prints after grpc="},
	{"does not look like a TLS handshake", "the server does not use TLS; leave out --tls and --tls-ca"},
	{"unknown authority", "the server's certificate is not trusted; give the certificate of its authority with --tls-ca"},
	{"x509: ", "the server's certificate has expired or is not for that name; check the name in --server"},
	{"server preface", "the server hung up at once; if it uses TLS, add --tls or --tls-ca"},
	{"name resolver error", "the server's name was not found; check --server"},
	{"dns: ", "the server's name was not found; check --server"},
	{"Error while dialing", "the server cannot be reached; check --server and the network"},
	{"code = DeadlineExceeded", "the server did not answer in time"},
	{"code = Canceled", "interrupted"},
	{"code = Unimplemented", "the server does not offer this call; check that --server names a recent postmortem"},
	{"connection error", lostConnection},
	{"error reading from server", lostConnection},
	{"transport", lostConnection},
	{"stream terminated", lostConnection},
}

// Explain gives an error's text for a person at the command line, without gRPC's own wording.
func Explain(err error) string {
	return rpcFraming.ReplaceAllString(callFailure.ReplaceAllStringFunc(err.Error(), transportCause), "")
}

// transportCause leaves alone what the server itself said.
func transportCause(failure string) string {
	for _, known := range transportCauses {
		if strings.Contains(failure, known.sign) {
			return known.cause
		}
	}
	return failure
}
