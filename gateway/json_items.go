package gateway

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/postmortem/postmortem/internal/serving/inflight"
	"github.com/postmortem/postmortem/internal/serving/rpc"
)

const batchRoute = "/v1/batch"

// admitItems claims room for what a message becomes once parsed. Only a typed route refuses
// too many items, since in the dialect a bad action is a charged step.
func admitItems(claim *inflight.Claim, route string, message []byte) error {
	const depthOfOperations = 2
	isTyped := strings.HasPrefix(route, "/v1/")
	tokens := jsontext.NewDecoder(bytes.NewBuffer(message), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for items := 0; ; {
		depth := tokens.StackDepth()
		container, earlier := tokens.StackIndex(depth)
		token, err := tokens.ReadToken()
		if err != nil {
			return claim.Grow(items * rpc.ItemBytes) // at the end, or at a mistake that parsing will report
		}
		if !startsItem(container, earlier, token) {
			continue
		}
		items++
		switch {
		case route == batchRoute && depth == depthOfOperations && earlier == rpc.MaxBatchOperations:
			return rpc.ErrTooManyOperations
		case isTyped && items > rpc.MaxRequestItems:
			return rpc.ErrTooManyItems
		}
	}
}

// startsItem is true within a list, and within an object that is long enough to be a map.
func startsItem(container jsontext.Kind, earlier int64, token jsontext.Token) bool {
	const mostFields = 32
	if container == '{' {
		return earlier > 2*mostFields && earlier%2 == 1 // names and values count apart
	}
	return container == '[' && token.Kind() != ']'
}
