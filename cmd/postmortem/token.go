package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/worldgen"
)

func addStoreFlags(flags *pflag.FlagSet, address, dataDir *string) {
	flags.StringVar(address, "store", "",
		"Use this `STORE` for episodes, runs and tokens: memory, sqlite:PATH or postgres://USER@HOST/DATABASE. (default: $POSTMORTEM_STORE, or else a SQLite file in --data-dir)")
	flags.StringVar(dataDir, "data-dir", "",
		"Keep the default store's file, and a server's cases, in this `DIR`. (default: $POSTMORTEM_DATA_DIR, $XDG_DATA_HOME/postmortem or ~/.local/share/postmortem)")
}

// dataFolder gives "" if there is no home.
func dataFolder(given string) string {
	base := os.Getenv("XDG_DATA_HOME")
	if home, err := os.UserHomeDir(); base == "" && err == nil {
		base = filepath.Join(home, ".local", "share")
	}
	if given != "" || base == "" {
		return given
	}
	return filepath.Join(base, "postmortem")
}

// onStore makes a subcommand that works on a store directly, so that it needs no token itself.
func onStore(use, short string, args cobra.PositionalArgs, do func(cmd *cobra.Command, stored store.Store, args []string) error) *cobra.Command {
	var address, dataDir string
	cmd := &cobra.Command{Use: use, Short: short, Args: args, RunE: run(func(cmd *cobra.Command, args []string) error {
		if address = cmp.Or(address, os.Getenv("POSTMORTEM_STORE")); address == "memory" {
			return badInput(errMemoryTokens)
		}
		// Only a first token makes a store, so that a misspelt path does not read as an empty one.
		if path, isFile := strings.CutPrefix(address, "sqlite:"); isFile && cmd.Name() != "create" {
			if _, err := os.Stat(path); err != nil {
				return badInput(fmt.Errorf("the store cannot be opened: %w; check --store or POSTMORTEM_STORE", err))
			}
		}
		stored, err := store.OpenOrDefault(cmd.Context(), address, dataFolder(cmp.Or(dataDir, os.Getenv("POSTMORTEM_DATA_DIR"))))
		if err != nil {
			return storeError(err, address)
		}
		defer stored.Close()
		return withStoreAdvice(do(cmd, stored, args), address)
	})}
	addStoreFlags(cmd.Flags(), &address, &dataDir)
	return cmd
}

var errMemoryTokens = errors.New("a store in memory cannot hold tokens for another process; give --store sqlite:PATH or a postgres:// URL, or leave --store out")

// storeError tells a store that is down from one that is wrongly named or too new.
func storeError(err error, address string) error {
	if errors.Is(err, store.ErrUnavailable) {
		return withStoreAdvice(err, address)
	}
	return badInput(err)
}

// withStoreAdvice says what to check, which a database's own words do not.
func withStoreAdvice(err error, address string) error {
	switch {
	case !errors.Is(err, store.ErrUnavailable):
		return err
	case address == "":
		return fmt.Errorf("%w\nThe store is the SQLite file postmortem.db in --data-dir. %s", err, sqliteAdvice)
	case strings.HasPrefix(address, "sqlite:"):
		return fmt.Errorf("%w\nThe store is the SQLite file that --store or POSTMORTEM_STORE names. %s", err, sqliteAdvice)
	}
	return fmt.Errorf("%w\nCheck that PostgreSQL is running, that the host, user, password and database in --store or POSTMORTEM_STORE are right, "+
		"and that the user may create tables", err)
}

const sqliteAdvice = "Check that it is a new file or one that postmortem made, that you may write to it and its folder, and that the disk has room"

func newToken() *cobra.Command {
	var tenant, role, label string
	create := onStore("create --tenant NAME --role ROLE", "Create a token and print it. It cannot be shown again", cobra.NoArgs,
		func(cmd *cobra.Command, stored store.Store, _ []string) error {
			if !slices.Contains(store.Roles, store.Role(role)) {
				return badInput(fmt.Errorf("unknown role %q; use agent, runner or grader", role))
			}
			if err := store.CheckName("tenant", tenant); err != nil {
				return badInput(err)
			}
			secret, err := stored.CreateToken(cmd.Context(), tenant, store.Role(role), worldgen.Printable(strings.ToValidUTF8(label, "?")))
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), secret)
			}
			return err
		})
	create.Flags().StringVar(&tenant, "tenant", "", "Make the token for the tenant with this `NAME`. The tenant is created if it is new.")
	create.Flags().StringVar(&role, "role", "",
		"Give the token this `ROLE`: agent (takes steps), runner (also starts episodes and runs) or grader (also reads answer keys).")
	create.Flags().StringVar(&label, "label", "", "Store this `TEXT` with the token, such as the name of its holder.")
	cobra.CheckErr(errors.Join(create.MarkFlagRequired("tenant"), create.MarkFlagRequired("role")))

	var asJSON bool
	list := onStore("list", "List tokens, without their secrets", cobra.NoArgs, func(cmd *cobra.Command, stored store.Store, _ []string) error {
		tokens, err := stored.ListTokens(cmd.Context())
		if err != nil {
			return err
		}
		var rows []table.Row
		for _, t := range tokens {
			rows = append(rows, table.Row{t.ID, t.Tenant, t.Role, t.Label, t.Created.Format(time.RFC3339), t.Revoked})
		}
		return printRows(cmd.OutOrStdout(), asJSON, "tokens", table.Row{"id", "tenant", "role", "label", "created", "revoked"}, rows)
	})
	list.Flags().BoolVar(&asJSON, "json", false, "Print JSON instead of a table.")

	revoke := onStore("revoke ID", "Revoke a token, given its id or the token itself. Servers refuse it within 2 seconds", cobra.ExactArgs(1),
		func(cmd *cobra.Command, stored store.Store, args []string) error {
			id, _, _ := strings.Cut(strings.TrimPrefix(args[0], "pm_"), "_")
			err := stored.RevokeToken(cmd.Context(), id)
			if errors.Is(err, store.ErrNotFound) {
				return badInput(errors.New("this store has no such token; see `postmortem token list`"))
			}
			return err
		})
	create.Example = examples("postmortem token create --tenant team --role runner --label \"CI job\"")
	list.Example = examples("postmortem token list --store sqlite:postmortem.db")
	revoke.Example = examples("postmortem token revoke TOKEN_ID")
	return group("token", "Create, list and revoke the bearer tokens of a server with --auth", create, list, revoke)
}
