package main

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"text/template"

	"github.com/spf13/cobra"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/report/fix"
	"github.com/mcpconform/conform/internal/scenario"
)

//go:embed checks.tmpl
var checksTemplates string

var lineStart = regexp.MustCompile(`(?m)^.`)

func newChecksCommand() *cobra.Command {
	var markdown, client bool
	var language string
	cmd := &cobra.Command{
		Use:   "checks [ID]",
		Short: "List the checks, or explain one and how to fix it",
		Example: `  conform checks
  conform checks retry-after.honored --language python
  conform checks --client --language typescript > api.ts`,
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return check.IDs(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			languages := slices.DeleteFunc(fix.Languages(""), func(l fix.Language) bool { return language != "" && !strings.EqualFold(language, l.Flag()) })
			if len(languages) == 0 {
				return fmt.Errorf("--language %q: use go, typescript or python", language)
			}
			if client {
				if len(languages) > 1 || len(args) > 0 || fix.Client(languages[0]) == "" {
					return errors.New("--client takes --language typescript or --language python, and no ID")
				}
				_, err := io.WriteString(cmd.OutOrStdout(), fix.Client(languages[0]))
				return err
			}
			views := template.Must(template.New("").Funcs(template.FuncMap{
				"scenarios": scenariosOf,
				"families":  checksByFamily,
				"languages": func() []fix.Language { return languages },
				"snippets":  fix.Snippets,
				"client":    fix.Client,
				"indent":    func(code string) string { return lineStart.ReplaceAllString(code, "    $0") },
				"escape":    strings.NewReplacer("*", `\*`, "_", `\_`, "~", `\~`, "<", `\<`).Replace,
			}).Parse(checksTemplates))
			switch {
			case markdown:
				return views.ExecuteTemplate(cmd.OutOrStdout(), "page", check.All())
			case len(args) == 0:
				table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
				if err := views.ExecuteTemplate(table, "list", check.All()); err != nil {
					return err
				}
				return table.Flush()
			}
			c, ok := check.ByID(args[0])
			if !ok {
				return fmt.Errorf("there is no check %q; the nearest is %q", args[0], config.Nearest(args[0], check.IDs()))
			}
			return views.ExecuteTemplate(cmd.OutOrStdout(), "one", c)
		},
	}
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print every check as one Markdown page")
	cmd.Flags().BoolVar(&client, "client", false, "print the whole HTTP client that the fixes in --language are cut from")
	cmd.MarkFlagsMutuallyExclusive("client", "markdown")
	cmd.Flags().StringVar(&language, "language", "", "show the fix in this `LANGUAGE` alone: go, typescript or python")
	return cmd
}

func checksByFamily() [][]check.Check {
	var families [][]check.Check
	for _, c := range check.All() {
		if len(families) == 0 || families[len(families)-1][0].Family() != c.Family() {
			families = append(families, nil)
		}
		families[len(families)-1] = append(families[len(families)-1], c)
	}
	return families
}

func scenariosOf(c check.Check) string {
	if c.ReadsAll {
		return "all"
	}
	var ids []string
	for _, s := range scenario.All() {
		if c.Needs(s.Steps) {
			ids = append(ids, s.ID)
		}
	}
	return cmp.Or(strings.Join(ids, ", "), "your own")
}
