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
	list := onStore("list", "List the tenants and their limits. A limit of 0 means the server's default", cobra.NoArgs, func(cmd *cobra.Command, stored store.Store, _ []string) error {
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
	list.Flags().BoolVar(&asJSON, "json", false, "Print JSON instead of a table.")

	var maxEpisodes, rate int32
	set := onStore("set NAME", "Change a tenant's limits", cobra.ExactArgs(1), func(cmd *cobra.Command, stored store.Store, args []string) error {
		if min(maxEpisodes, rate) < 0 {
			return badInput(errors.New("--max-episodes and --rate must not be negative; 0 means the server's default"))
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
	set.Flags().Int32Var(&maxEpisodes, "max-episodes", 0,
		"Allow the tenant `N` unfinished episodes at once. 0 goes back to the server's --tenant-episodes. (default: unchanged)")
	set.Flags().Int32Var(&rate, "rate", 0,
		"Allow the tenant `N` steps a second on each replica. 0 goes back to the server's --tenant-rate. (default: unchanged)")
	set.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flags().Changed("max-episodes") && !cmd.Flags().Changed("rate") {
			return withUsage(cmd, "say which limit to change: give --max-episodes, --rate or both")
		}
		return nil
	}
	list.Example = examples("postmortem tenant list --store sqlite:postmortem.db")
	set.Example = examples("postmortem tenant set team --max-episodes 50000 --rate 20000")
	return group("tenant", "List tenants and set their limits", list, set)
}
