package main

import (
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

func printJSON(w io.Writer, value any) error {
	body, err := json.Marshal(value, json.Deterministic(true), jsontext.WithIndent("  "))
	if err == nil {
		_, err = fmt.Fprintf(w, "%s\n", body)
	}
	return err
}

func printTable(w io.Writer, header table.Row, rows []table.Row) error {
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.Style().Format.Header = text.FormatDefault
	t.AppendHeader(header)
	t.AppendRows(rows)
	_, err := fmt.Fprintln(w, t.Render())
	return err
}

// printRows prints a table or, as JSON, a list of objects under a key.
func printRows(w io.Writer, asJSON bool, key string, header table.Row, rows []table.Row) error {
	if !asJSON {
		return printTable(w, header, rows)
	}
	objects := make([]map[string]any, len(rows))
	for i, row := range rows {
		objects[i] = map[string]any{}
		for column, cell := range row {
			objects[i][fmt.Sprint(header[column])] = cell
		}
	}
	return printJSON(w, map[string]any{key: objects})
}

// printMessage prints a reply as the API under /v1 spells it.
func printMessage(w io.Writer, message proto.Message) error {
	text, err := protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}.Marshal(message)
	if err != nil {
		return err
	}
	return printJSON(w, jsontext.Value(text))
}

// show formats a figure, or marks its absence.
func show(format string, scale float64, value *float64) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprintf(format, scale**value)
}

func percent(share *float64) string { return show("%.0f%%", 100, share) }

// percentOf also says how many the share is of.
func percentOf(share *float64, whole int) string {
	if share == nil || whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%s of %d", percent(share), whole)
}

func showInterval(bounds [2]float64, sample int) string {
	if sample < 2 {
		return "-"
	}
	return fmt.Sprintf("%.3f to %.3f", bounds[0], bounds[1])
}
