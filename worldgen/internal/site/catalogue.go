package site

import (
	"errors"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

var families = []Family{Source, Key, Lease, Presence, Ancestry, Drift, Ticket, Channel, Content, Rider}

func newWayIn(family Family, name, id, is, twin string) *wayIn {
	return &wayIn{Technique: describe(name, stage.Access, id, is, twin), family: family}
}

func (w *wayIn) by(enter func(*attempt) *Visit) *wayIn {
	w.enter = enter
	return w
}

func (w *wayIn) quietly(weight int) *wayIn {
	w.quiet = weight
	return w
}

// The order decides the worlds of version 1.
var waysIn = []*wayIn{
	outsideLogin, editedLogin,
	retiredKey, unlistedKey, robotKey, falseDeploy, dormantKey,
	borrowedLease,
	loginOnLeave, secondPlace,
	commandInjection, databaseProgram, poisonedJob, tamperedAgent, forgedSudo,
	uncommittedEdit, oldEdit,
	stretchedTicket, forgedTicket,
	stolenToken, robotToken, poisonedShare, swappedTool, alteredRelease,
	vendorScript, unsignedJob, leakingJob,
	forwardedAgent, terminalSocket,
}

// CatalogueV1 lists every technique of version 1, the ways in first.
func CatalogueV1() technique.Catalogue {
	var all technique.Catalogue
	for _, way := range waysIn {
		all = append(all, way.Technique)
	}
	for _, l := range lists {
		if l.Technique != nil {
			all = append(all, l.Technique)
		}
	}
	return all.With(technique.OnSitesV1...)
}

// FamilyOf gives the family that proves a way in, or "" for any other technique.
func FamilyOf(name string) Family {
	if at := slices.IndexFunc(waysIn, func(way *wayIn) bool { return way.Name == name }); at >= 0 {
		return waysIn[at].family
	}
	return ""
}

// CheckTechniques says why some sites could not be made of these techniques alone.
func CheckTechniques(left technique.Catalogue) error {
	has := func(names ...string) bool {
		return slices.ContainsFunc(left, func(t *technique.Technique) bool { return slices.Contains(names, t.Name) })
	}
	if !has(fitAnywhere...) {
		return errors.New("leave at least one of the ways in that fit any site: " + strings.Join(fitAnywhere, ", "))
	}
	if !has(plantAnywhere...) {
		return errors.New("leave at least one of the footholds that fit any host: " + strings.Join(plantAnywhere, ", "))
	}
	return nil
}

var (
	fitAnywhere   = []string{"outside_login", "robot_key", "stretched_ticket"}
	plantAnywhere = []string{"cron_job", "at_job", "systemd_service", "systemd_timer", "watchdog"}
)
