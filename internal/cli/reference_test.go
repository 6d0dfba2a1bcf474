package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hcilab/internal/testenv/generated"
)

// documented lists the commands that help shows, but for those that only hold others.
func documented(parent *cobra.Command) (all []*cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.HasSubCommands() && !cmd.Hidden {
			all = append(all, documented(cmd)...)
		} else if !cmd.Hidden {
			all = append(all, cmd)
		}
	}
	return all
}

// describeFlag gives the cells of a flag's row, in the words of its help.
func describeFlag(f *pflag.Flag) string {
	value, usage := pflag.UnquoteUsage(f)
	name := strings.TrimSpace("--" + f.Name + " " + value)
	if f.Shorthand != "" {
		name += "`, `-" + f.Shorthand
	}
	if !slices.Contains([]string{"", "0", "false", "[]"}, f.DefValue) {
		usage += " (default " + f.DefValue + ")"
	}
	return fmt.Sprintf("`%s` | %s", name, strings.NewReplacer("|", `\|`, "$", `\$`).Replace(usage))
}

func TestGeneratedReference(t *testing.T) {
	commands := "| Command | Does |\n|---|---|\n"
	takers := map[string][]string{}
	for _, cmd := range documented(rootCommand()) {
		commands += fmt.Sprintf("| `%s` | %s |\n", strings.TrimSuffix(strings.TrimPrefix(cmd.UseLine(), "hcilab "), " [flags]"), cmd.Short)
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if row := describeFlag(f); !f.Hidden {
				takers[row] = append(takers[row], "`"+strings.TrimPrefix(cmd.CommandPath(), "hcilab ")+"`")
			}
		})
	}
	var rows []string
	for _, row := range slices.Sorted(maps.Keys(takers)) {
		rows = append(rows, fmt.Sprintf("| %s | %s |", strings.Join(takers[row], ", "), row))
	}
	// A command's own flags come together, and those that several share come last.
	slices.SortStableFunc(rows, func(a, b string) int {
		a, b = strings.Split(a, "|")[1], strings.Split(b, "|")[1]
		if more := strings.Count(a, ",") - strings.Count(b, ","); more != 0 {
			return more
		}
		return strings.Compare(a, b)
	})
	generated.Block(t, "docs/cli.md", "commands", strings.TrimSuffix(commands, "\n"))
	generated.Block(t, "docs/cli.md", "flags", "| Of | Flag | Meaning |\n|---|---|---|\n"+strings.Join(rows, "\n"))
}
