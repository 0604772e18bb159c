package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/postmortem/postmortem/internal/proving/store"
)

func newTenant() *cobra.Command {
	var asJSON bool
	list := onStore("list", "List tenants and their limits; 0 is the server's default", cobra.NoArgs, func(cmd *cobra.Command, stored store.Store, _ []string) error {
		tenants, err := stored.ListTenants(cmd.Context())
		if err != nil {
			return err
		}
		var rows []table.Row
		for _, t := range tenants {
			rows = append(rows, table.Row{t.Name, t.MaxEpisodes, t.Rate})
		}
		return printRows(cmd.OutOrStdout(), asJSON, "tenants", table.Row{"tenant", "max_episodes", "rate"}, rows)
	})
	list.Flags().BoolVar(&asJSON, "json", false, "print JSON")

	var maxEpisodes, rate int32
	set := onStore("set NAME", "Change a tenant's limits; 0 is the server's default", cobra.ExactArgs(1), func(cmd *cobra.Command, stored store.Store, args []string) error {
		if min(maxEpisodes, rate) < 0 {
			return badInput(errors.New("a limit must not be negative"))
		}
		tenants, err := stored.ListTenants(cmd.Context())
		if err != nil {
			return err
		}
		at := slices.IndexFunc(tenants, func(t store.Tenant) bool { return t.Name == args[0] })
		if at < 0 {
			return badInput(fmt.Errorf("no tenant is named %q; `postmortem token create` makes one", args[0]))
		}
		tenant := tenants[at]
		if cmd.Flags().Changed("max-episodes") {
			tenant.MaxEpisodes = int(maxEpisodes)
		}
		if cmd.Flags().Changed("rate") {
			tenant.Rate = int(rate)
		}
		return stored.SetLimits(cmd.Context(), tenant.Name, tenant.MaxEpisodes, tenant.Rate)
	})
	set.Flags().Int32Var(&maxEpisodes, "max-episodes", 0, "the cap on its live episodes")
	set.Flags().Int32Var(&rate, "rate", 0, "its steps a second on each replica")
	set.MarkFlagsOneRequired("max-episodes", "rate")
	return group("tenant", "List tenants and set their limits", list, set)
}
