// Command hcilab-agent runs in each VM and carries out its part of a run.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"hcilab/internal/agent"
	"hcilab/internal/agent/publish"
	"hcilab/internal/plan"
	"hcilab/internal/store"
	"hcilab/internal/version"
	"hcilab/internal/workload/tools"
)

func main() {
	o := agent.Options{Tools: tools.New(), Publish: publish.Report, Log: log.New(os.Stderr, "", 0)}
	planFile := flag.String("plan", "/etc/hcilab/plan.json", "the resolved plan")
	storeFile := flag.String("store", "/etc/hcilab/store.json", "the bucket and its key; a file named hold beside it makes the fleet wait for hcilab before its first step")
	name := flag.String("name", "", "this VM's name in the plan (default: the instance's name)")
	flag.StringVar(&o.StateDir, "state", "/var/lib/hcilab", "the folder for the journal, spool and tools' files")
	flag.StringVar(&o.Machine.DiskDir, "disk-dir", "", "run as a plain process, with a file or link BUS-TARGET in this folder for each disk")
	showVersion := flag.Bool("version", false, "print the version")
	flag.Parse()
	if *showVersion {
		fmt.Println("hcilab-agent", version.Version)
		return
	}
	if err := configure(&o, *planFile, *storeFile, *name); err != nil {
		o.Log.Print("hcilab-agent: ", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := agent.Run(ctx, o)
	stop()
	if err != nil {
		o.Log.Print("hcilab-agent: ", err)
		os.Exit(1)
	}
}

func configure(o *agent.Options, planFile, storeFile, name string) (err error) {
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; see --help", flag.Arg(0))
	}
	if o.PlanJSON, err = os.ReadFile(planFile); err != nil {
		return err
	}
	if o.Plan, err = plan.Parse(o.PlanJSON); err != nil {
		return fmt.Errorf("%s: %w", planFile, err)
	}
	if name == "" {
		if name, err = o.Machine.Name(); err != nil {
			return err
		}
	}
	if o.VM, err = o.Plan.FindVM(name); err != nil {
		return err
	}
	if o.StateDir, err = filepath.Abs(o.StateDir); err != nil {
		return err
	}
	if o.MountRoot = "/mnt/hcilab"; o.Machine.DiskDir != "" {
		o.MountRoot = filepath.Join(o.StateDir, "mnt")
	}
	_, err = os.Stat(filepath.Join(filepath.Dir(storeFile), "hold"))
	if o.Hold = err == nil; err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	data, err := os.ReadFile(storeFile)
	if err != nil {
		return err
	}
	var config store.Config
	if err := json.Unmarshal(data, &config); err != nil {
		return fmt.Errorf("%s: %w", storeFile, err)
	}
	o.Store, err = store.NewGuestS3(config)
	return err
}
