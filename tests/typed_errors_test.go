package tests

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAMalformedTypedRequestIsRefusedInPlainWords(t *testing.T) {
	t.Parallel()
	w := newWeb(t, "http://"+serve(t).http[0])
	for _, c := range []struct{ route, body, want string }{
		{"POST /v1/reset", `{"seed": "soon"}`, "seed must be a whole number, at most 9223372036854775807"},
		{"POST /v1/reset", `{"seed": "9999999999999999999"}`, "seed must be a whole number, at most 9223372036854775807"},
		{"POST /v1/reset", `{"task": 7}`, "task must be text"},
		{"POST /v1/reset", `{"task": "\ud800"}`, "task must be valid Unicode text"},
		{"POST /v1/reset", `{"shell": "yes"}`, "shell must be true or false"},
		{"POST /v1/reset", `{"taks": "x"}`, `the request has no field "taks"`},
		{"POST /v1/reset", `{"task": "a", "task": "b"}`, "the request gives a field twice"},
		{"POST /v1/reset", `{"settings": {"days": 7, "hosts": 1.5}}`, "settings.hosts must be a whole number, at most 2147483647"},
		{"POST /v1/reset", `{"settings": [1]}`, "settings must be an object that gives each name once"},
		{"POST /v1/reset", `[]`, "the request must be an object"},
		{"POST /v1/reset", `{"task"`, "the request is not valid JSON: unexpected EOF"},
		{"POST /v1/step", `{"action": {"read": {}, "tag": {}}}`, "action may have read or tag, but not both"},
		{"POST /v1/step", `{"action": {"submitCase": {"pivots": {}}}}`, "action.submit_case.pivots must be a list"},
		{"POST /v1/step", `{"action": {"submit_case": {"pivots": [{}, {"ioc": 1}]}}}`, "action.submit_case.pivots[1].ioc must be text"},
		{
			"POST /v1/step", `{"action": {"submit_case": {"verdict": "fine"}}}`,
			"action.submit_case.verdict must be one of VERDICT_UNSPECIFIED, VERDICT_COMPROMISED, VERDICT_CLEAN",
		},
		{"GET /v1/runs/any/episodes/99999999999", "", "position must be a whole number that is not too large"},
		{"GET /v1/runs?page_size=many", "", "page_size must be a whole number that is not too large"},
	} {
		code, reply := w.call(c.route, c.body)
		var refusal struct{ Message string }
		require.NoError(t, json.Unmarshal([]byte(reply), &refusal))
		assert.Equal(t, http.StatusBadRequest, code, c.body)
		assert.Equal(t, c.want, refusal.Message, c.body)
	}
}
