package dialect

import pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"

// Offer says which actions an episode has. What it lacks is as unknown as any other word, since the
// released tasks' views depend on that: "Shell" is refused, and "command" and "remedies" are ignored.
type Offer struct {
	Shell bool
	// Remedies means that the world is a site, and that a case holds a plan to evict its intruder.
	Remedies bool
}

// OfferOf gives what a started episode offers.
func OfferOf(start *pb.ResetResponse) Offer {
	return Offer{Shell: start.GetShell(), Remedies: start.GetRemedies()}
}

// OfferFor gives what a task's episodes offer, if they are reset with or without the shell.
func OfferFor(task *pb.Task, shell bool) Offer {
	return Offer{Shell: shell || task.GetShell(), Remedies: task.GetRemedies()}
}

// actionNames is part of the released tasks' view of an unknown action.
func (o Offer) actionNames() string {
	if o.Shell {
		return "Search, Inspect, Read, Tag, Shell or SubmitCase"
	}
	return "Search, Inspect, Read, Tag or SubmitCase"
}
