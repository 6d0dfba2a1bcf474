package cli

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"hcilab/internal/plan/export"
	"hcilab/test/lab"
)

func TestAnExportResolvesToTheSamePlan(t *testing.T) {
	t.Parallel()
	paced := lab.Root("test", "cli", "testdata", "paced")
	runs := map[string]object{"smoke": {"blueprint": lab.Root("blueprints", "smoke"), "params": object{"depths": "2, 8"}}}
	// Values that YAML would change if they were written carelessly.
	for name, note := range map[string]string{"text": "a: \"b\" #c \\ 010 é\n\t<1.10> no 😀", "word": "off", "empty": ""} {
		runs[name] = object{"blueprint": paced, "params": object{"rate": "75", "blocks": "8k, 64k", "note": note}}
	}
	sh, originals := newShell(t), resolve(t, runs)
	for name, p := range originals {
		text, err := json.Marshal(p)
		require.NoError(t, err)
		sh.write("results/"+p.RunID+"/plan.json", string(text))
		result := decode[export.Result](t, sh.run(0, "export", p.RunID, name, "--json").out)
		runs[name] = object{"blueprint": result.Folder, "params_file": result.ParamsFile}
		require.Contains(t, sh.run(2, "export", p.RunID, name).err, "replaces nothing")
	}
	started := decode[export.Started](t, sh.run(0, "new", "teams/007", "--from", "oltp", "--json").out)
	runs["new"] = object{"blueprint": started.Folder}
	again := resolve(t, runs)
	require.Equal(t, "007", again["new"].Name)
	delete(again, "new")
	require.Len(t, again, 4)
	for name, p := range again {
		require.NotEqual(t, originals[name].RunID, p.RunID)
		p.RunID, p.FleetID = originals[name].RunID, originals[name].FleetID
		require.Equal(t, originals[name], p)
	}
}
