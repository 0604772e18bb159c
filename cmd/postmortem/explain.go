package main

import (
	"errors"
	"io/fs"
	"net"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/postmortem/postmortem/internal/eval"
)

// storeFraming is what the database libraries put before a cause. The store passes their errors on only as text.
var storeFraming = regexp.MustCompile(`failed to initialize: |dial error: dial tcp \S+ (connect: )?`)

// explain gives an error's text for a person, with the words of gRPC and of system calls replaced.
func explain(err error, flags *pflag.FlagSet) string {
	text := storeFraming.ReplaceAllString(eval.Explain(err), "")
	for _, cause := range causesOf(err) {
		switch cause := cause.(type) { //nolint:errorlint // causesOf has unwrapped it
		case *fs.PathError:
			subject := cause.Path
			if flag := flagGiven(flags, cause.Path); flag != "" && !strings.Contains(text, flag+":") {
				subject = flag + ": " + subject
			}
			text = strings.Replace(text, cause.Error(), subject+fileProblem(cause), 1)
		case *net.OpError:
			if cause.Op == "listen" {
				text = strings.Replace(text, cause.Error(), listenProblem(cause), 1)
			}
		}
	}
	// Several writers may have met the same fault.
	return strings.Join(slices.Compact(strings.Split(text, "\n")), "\n")
}

// causesOf lists an error and all that it wraps.
func causesOf(err error) []error {
	all := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			all = append(all, causesOf(each)...)
		}
	} else if inner := errors.Unwrap(err); inner != nil {
		all = append(all, causesOf(inner)...)
	}
	return all
}

// flagGiven names the flag that was given a value, if only one was.
func flagGiven(flags *pflag.FlagSet, value string) string {
	var names []string
	flags.Visit(func(flag *pflag.Flag) {
		list, isList := flag.Value.(pflag.SliceValue)
		if flag.Value.String() == value || isList && slices.Contains(list.GetSlice(), value) {
			names = append(names, "--"+flag.Name)
		}
	})
	if len(names) != 1 {
		return ""
	}
	return names[0]
}

// fileProblem follows the file's name.
func fileProblem(failure *fs.PathError) string {
	switch {
	case errors.Is(failure, syscall.EISDIR):
		return " is a directory; name a file"
	case errors.Is(failure, syscall.ENOTDIR):
		return ": not a directory; a file stands where a folder is needed"
	}
	return ": " + failure.Err.Error()
}

func listenProblem(failure *net.OpError) string {
	switch {
	case errors.Is(failure, syscall.EADDRINUSE):
		return "the address is already in use; stop the program that has it, or choose another port (0 picks a free one)"
	case errors.Is(failure, syscall.EADDRNOTAVAIL):
		return "this machine does not have that address; use 127.0.0.1, or 0.0.0.0 for all of its addresses"
	case errors.Is(failure, fs.ErrPermission):
		return "permission denied; choose a port above 1023"
	}
	return failure.Err.Error()
}
