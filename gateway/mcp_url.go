package gateway

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
)

var urlArguments = []string{"task", "seed", "split", "index", "rules", "feedback", "techniques", "exclude_techniques", "shell", "settings"}

// resetOfURL reads the query of /mcp as a reset's arguments.
func resetOfURL(query url.Values) (*pb.ResetRequest, error) {
	// The caller is the agent itself, so rewards would only be hints.
	arguments := map[string]string{"feedback": "terminal"}
	for name := range query {
		// People type these, and a slip would play another world unseen.
		if !slices.Contains(urlArguments, name) && name != "session_id" {
			return nil, newRPCError(invalidParams, fmt.Sprintf("unknown %.80q in the URL; use %s", name, strings.Join(urlArguments, ", ")))
		}
		arguments[name] = query.Get(name)
	}
	arguments["settings"] = strings.Join(query["settings"], ",")
	request, err := dialect.DecodeReset(encode(arguments))
	if err != nil {
		return nil, newRPCError(invalidParams, "in the URL: "+err.Error())
	}
	return request, nil
}

// offerOfURL is for a call outside any session. If the URL names no task that can be looked up,
// it gives what the URL asks for, and leaves any complaint to the reset.
func (x *exchange) offerOfURL() dialect.Offer {
	request, err := resetOfURL(x.world)
	if err != nil || request.Task == "" {
		return x.sender.offer
	}
	name, _, _ := strings.Cut(request.Task, "@")
	catalogue, _ := x.pool.environment.ListTasks(x.sender.ctx, &pb.ListTasksRequest{})
	for _, task := range catalogue.GetTasks() {
		if task.Name == name {
			return dialect.OfferFor(task, request.Shell)
		}
	}
	return x.sender.offer
}
