package site

// wording is what is said of a bent rule. HOST and DAY are filled in.
type wording struct {
	// seen is how a colleague who noticed it would put it.
	seen string
	// own holds what the person might say themselves.
	own []string
}

// excuses holds, by way in, how its harmless counterpart is spoken of.
var excuses = map[*wayIn]*wording{
	outsideLogin: {"login to HOST DAY from an address that isn't your VPN's", []string{
		"my line at home is being repaired, so DAY it's plain ssh to HOST over my phone's hotspot",
		"for the record: one login to HOST DAY from a second line at home, outside the VPN",
		"if you see me on HOST from an odd address DAY, that's me tethering",
	}},
	retiredKey: {"login to HOST DAY with your retired key", []string{
		"new laptop is with IT, so DAY I'm on the old one and its key for HOST",
		"DAY it's my previous key on HOST, the new one is stuck on a dead token",
	}},
	loginOnLeave: {"login to HOST DAY, in your leave", []string{
		"I know I'm down as away DAY, but count me in for one job on HOST",
		"sorry, leave or not, HOST needs an hour of me DAY",
	}},
	secondPlace: {"login to HOST DAY from the office, with no badge and your VPN up", []string{
		"split day for me DAY: an hour in the office without my badge, and the tunnel left up at home",
		"for the door log: reception lets me in DAY, and my home machine stays on the VPN meanwhile",
	}},
	uncommittedEdit: {"edit on HOST DAY that isn't in the repository", []string{
		"my edit on HOST DAY was reviewed, and stays out of the repository until the vendor confirms it",
		"not committing the line that goes on HOST DAY, it's a trial that the lead approved",
	}},
	stretchedTicket: {"change on HOST DAY that its ticket doesn't cover", []string{
		"the ticket doesn't quite fit my work on HOST DAY, agreed by phone with the approver",
		"HOST DAY is outside what my ticket says. I have a verbal OK",
	}},
	forgedTicket: {"ticket for HOST, raised DAY from a strange address", []string{
		"the ticket for HOST goes in from my phone DAY, so mobile data and not my desk",
		"my ticket for HOST DAY is from my tablet, on another network",
	}},
	stolenToken: {"push for HOST DAY from a strange address", []string{
		"git won't work over this wifi, so my push for HOST DAY is from my phone's hotspot",
		"the commit for HOST DAY comes from a second line, not my usual address",
	}},
}

var (
	// In a question, NAME is who is asked and WHAT is the matter. In a reply, NAME is who asked.
	questions     = []string{"NAME, is that your WHAT?", "NAME, I see a WHAT. Yours?", "NAME, can you account for the WHAT?"}
	confirmations = []string{"NAME: yes, that was me", "NAME: mine, sorry, I should have said", "NAME: all me, nothing to worry about"}
	otherMatters  = []string{"restart of the app on HOST DAY", "big download on HOST DAY", "slow query on HOST DAY", "tmux left open on HOST DAY"}
	retractions   = []string{
		"scratch what I said about HOST, I never did it", "ignore my note about HOST, it turned out there was no need",
		"correction: what I wrote about HOST didn't happen, I mixed it up with last month",
	}
	introductions = []string{"DEVICE is my new phone, signed in on mobile data", "if you see DEVICE, that's my tablet, on its own SIM"}
)
