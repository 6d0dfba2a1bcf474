package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"hcilab/internal/run"
	"hcilab/internal/store/locate"
)

func waitCommand() *cobra.Command {
	var f follower
	cmd := &cobra.Command{
		Use:   "wait",
		Short: "Wait for the run that Terraform has just created",
		Long: `Store the plan, carry out the run's actions, record the platform, and show progress
until the run ends; then fetch it and print its results. "terraform apply" runs
this; by hand, use watch and fetch.

HCILAB_PLAN holds the experiment module's plan_gz. HCILAB_STORE and HCILAB_PLATFORM
give the store and the fleet, each as a JSON file's path or its text.
It exits 1 if the run failed, missed an expectation or has a critical finding.`,
		Example: `  HCILAB_PLAN=$(terraform output -raw plan_gz) HCILAB_STORE=store.json hcilab wait --results results`,
		Args:    arguments(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return wait(cmd, &f) },
	}
	cmd.Flags().StringVar(&f.Results, "results", locate.DefaultFolder, "the `folder` that gets a folder for the run")
	f.addFlags(cmd)
	return withVerdict(cmd)
}

func wait(cmd *cobra.Command, f *follower) error {
	planned, err := f.planned(cmd)
	if err != nil {
		return err
	}
	f.Guard = []string{"restore", "--" + guardFlag, "--results", f.Results}
	ended, err := f.Wait(cmd.Context(), planned)
	if err == nil {
		err = printResults(cmd, ended.Summary)
	}
	if err != nil {
		if !run.IsVerdict(err) {
			fmt.Fprintf(cmd.ErrOrStderr(), "What the fleet measures is kept in the bucket: hcilab fetch %s\n", planned.Address)
		}
		return errors.Join(err, ended.Unrestored)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "\nReport: %s\n", ended.Report)
	return errors.Join(run.Outcome(ended.Summary), ended.Unrestored)
}

// withVerdict adds the flag by which a provisioner leaves a command's last words for another to fail with.
func withVerdict(cmd *cobra.Command) *cobra.Command {
	file := cmd.Flags().String("verdict", "", "for the modules: leave an error in this `file`, and exit 0")
	cmd.Flags().Lookup("verdict").Hidden = true
	do := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := do(cmd, args)
		if *file == "" || cmd.Context().Err() != nil {
			return err
		}
		return leaveVerdict(*file, err)
	}
	return cmd
}

// leaveVerdict has the file exist only after a failure. One that cannot be written there is returned, and so never lost.
func leaveVerdict(file string, failure error) error {
	if failure != nil {
		if os.MkdirAll(filepath.Dir(file), 0o700) != nil || os.WriteFile(file, []byte(lastWords(failure)), 0o600) != nil {
			return failure
		}
	} else if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
