package cli

import (
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"hcilab/internal/analysis/compare"
	"hcilab/internal/analysis/lists"
	"hcilab/internal/record"
	"hcilab/internal/render/decision"
	"hcilab/internal/run"
)

var firstLabel = regexp.MustCompile(`^label:[^=,]+=([^,]+)`)

// decide is compare with --decision.
func decide(cmd *cobra.Command, at location, args []string, blueprint, page string, options compare.Options) error {
	// Sides that a label sets apart go by its values.
	var values []string
	for _, arg := range args {
		if m := firstLabel.FindStringSubmatch(arg); m != nil {
			values = append(values, m[1])
		}
	}
	if _, err := (compare.Options{Names: values}).SideNames(len(args)); err == nil && options.Names == nil {
		options.Names = values
	}
	names, err := options.SideNames(len(args))
	if err != nil {
		return err
	}
	chosen, err := run.SidesByBlueprint(cmd.Context(), at.Options, args, blueprint)
	if err != nil {
		return err
	}
	addresses := map[string]string{}
	d, err := compare.Decide(names, lists.Map(chosen, func(c *run.Chosen) compare.Entry {
		maps.Copy(addresses, c.Addresses)
		return compare.Entry{Name: c.Name, Runs: c.Runs}
	}), options)
	if err != nil {
		return err
	}
	heading := decision.Heading{Title: strings.Join(names, " against "), Links: reportLinks(page, addresses)}
	if err := writeTo(cmd, page, func(w io.Writer) error { return decision.HTML(w, d, heading) }); err != nil || wantsJSON(cmd) {
		return answer(cmd, d, err)
	}
	return decision.Text(cmd.OutOrStdout(), d)
}

// reportLinks gives the way from a page to each run's report. One in a bucket has none that a browser could follow.
func reportLinks(page string, addresses map[string]string) map[string]string {
	links := map[string]string{}
	from, _ := filepath.Abs(filepath.Dir(page)) // without it there is no way
	for id, address := range addresses {
		folder, err := filepath.EvalSymlinks(address) // latest moves on
		if folder, _ = filepath.Abs(folder); err != nil {
			continue
		}
		if way, err := filepath.Rel(from, filepath.Join(folder, record.ReportKey)); err == nil {
			links[id] = filepath.ToSlash(way)
		}
	}
	return links
}
