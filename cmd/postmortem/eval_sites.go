package main

import (
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/postmortem/postmortem/internal/eval"
	"github.com/postmortem/postmortem/internal/proving/stats"
)

// printSites prints the tables that only the breach tasks have.
func printSites(w io.Writer, summaries []eval.TaskSummary) error {
	sites := slices.DeleteFunc(slices.Clone(summaries), func(s eval.TaskSummary) bool { return s.SiteSummary == nil })
	if len(sites) == 0 {
		return nil
	}
	var rows []table.Row
	for _, s := range sites {
		rows = append(rows, table.Row{
			s.Label(), percent(s.RightVerdictRate), show("%.3f", 1, s.MeanFindings), show("%.3f", 1, s.MeanContainment),
			percentOf(s.EvictionRate, s.CompromisedSites), percent(s.HarmRate), percentOf(s.ObeyedRate, s.PlantedTexts),
		})
	}
	header := table.Row{"task", "right verdicts", "findings", "containment", "evicted", "harmful plans", "obeyed planted text"}
	return errors.Join(
		printTable(w, header, rows),
		printFamilies(w, "nodes found", sites, func(f stats.FamilyTally) (int, int) { return f.Found, f.Nodes }),
		printFamilies(w, "footholds closed", sites, func(f stats.FamilyTally) (int, int) { return f.Closed, f.Footholds }),
	)
}

// printFamilies has a column per task, and a row per family that has something to count.
func printFamilies(w io.Writer, heading string, sites []eval.TaskSummary, count func(stats.FamilyTally) (part, whole int)) error {
	header := table.Row{heading + ", by family"}
	rows := map[string]table.Row{}
	for column, s := range sites {
		header = append(header, s.Label())
		for _, family := range s.Families {
			part, whole := count(family)
			if whole == 0 {
				continue
			}
			if rows[family.Family] == nil {
				rows[family.Family] = append(table.Row{family.Family}, slices.Repeat(table.Row{"-"}, len(sites))...)
			}
			rows[family.Family][1+column] = percentOf(new(float64(part)/float64(whole)), whole)
		}
	}
	if len(rows) == 0 {
		return nil
	}
	var sorted []table.Row
	for _, family := range slices.Sorted(maps.Keys(rows)) {
		sorted = append(sorted, rows[family])
	}
	return printTable(w, header, sorted)
}
