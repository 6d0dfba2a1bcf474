package ceph

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"os"
	"slices"
	"strings"

	"github.com/google/uuid"

	"hcilab/internal/platform"
	"hcilab/internal/platform/local/here"
)

// Create makes the cluster in a new folder, and returns once it is whole. Remove must follow, even if it fails.
func (c *Cluster) Create(ctx context.Context) error {
	ports, err := here.FreePorts(1)
	if err != nil {
		return err
	}
	fsid, address := uuid.NewString(), "v2:"+here.Address(ports[0])
	for _, daemon := range c.daemons() {
		if err := os.MkdirAll(c.path(daemon), 0o700); err != nil {
			return err
		}
	}
	if err := errors.Join(os.WriteFile(c.path(ConfFile), []byte(c.conf(fsid, address)), 0o600), c.makeKeys(ctx)); err != nil {
		return err
	}
	if _, err := here.Run(ctx, c.Dir, "monmaptool", "--create", "--fsid", fsid, "--addv", "a", "["+address+"]", "monmap"); err != nil {
		return err
	}
	ids := map[string]string{}
	var commands []string
	for id, daemon := range c.osds() {
		ids[daemon] = uuid.NewString()
		commands = append(commands, fmt.Sprintf("osd new %s %d", ids[daemon], id))
	}
	if err := platform.Together(append(c.osds(), monitor), func(daemon string) error {
		program, args := daemonCommand(daemon, "--mkfs", "--no-mon-config", "--osd-uuid", ids[daemon])
		if daemon == monitor {
			program, args = daemonCommand(daemon, "--mkfs", "--monmap", "monmap")
		}
		_, err := here.Run(ctx, c.Dir, program, args...)
		return err
	}); err != nil {
		return err
	}
	if err := c.start(ctx, monitor); err != nil {
		return err
	}
	admin := c.Admin()
	defer admin.Close()
	if err := c.watching(ctx, func(ctx context.Context) error {
		groups := max(32, 1<<bits.Len(uint(8*len(c.Nodes)-1)))
		_, err := admin.ask(ctx, append(commands,
			fmt.Sprintf("osd pool create %s %d", pool, groups), "osd pool application enable "+pool+" rbd",
			"health mute MGR_MODULE_ERROR --sticky")...) // see mgr_module_path
		return err
	}); err != nil {
		return err
	}
	return c.Resume(ctx)
}

// makeKeys fills the keyring, from which the monitor learns all its users as it is made.
func (c *Cluster) makeKeys(ctx context.Context) error {
	const all = "allow *"
	users := map[string]map[string]string{
		"mon.":               {"mon": all},
		"client.admin":       {"mon": all, "mgr": all, "osd": all},
		manager:              {"mon": "allow profile mgr", "osd": all},
		"client." + poolUser: {"mon": "profile rbd", "osd": "profile rbd pool=" + pool},
	}
	for _, daemon := range c.osds() {
		users[daemon] = map[string]string{"mon": "allow profile osd", "mgr": "allow profile osd", "osd": all}
	}
	if err := os.WriteFile(c.path(KeyringFile), nil, 0o600); err != nil {
		return err
	}
	for user, caps := range users {
		args := []string{KeyringFile, "--gen-key", "--name", user}
		for service, right := range caps {
			args = append(args, "--cap", service, right)
		}
		if _, err := here.Run(ctx, c.Dir, "ceph-authtool", args...); err != nil {
			return err
		}
	}
	return nil
}

// conf leaves the detection of failures and the pace of recovery as Ceph has them, but for the wait before a rebuild.
func (c *Cluster) conf(fsid, address string) string {
	global := map[string]string{
		"mon_osd_down_out_interval":  "10", // Ceph's ten minutes would outlast a short experiment
		"mon_osd_min_down_reporters": fmt.Sprint(max(min(len(c.Nodes)-1, 2), 1)),
		"paxos_propose_interval":     "0.1",
		"mgr_stats_period":           "1",
		"mgr_tick_period":            "1",
		"osd_memory_target":          fmt.Sprint(osdMemory),
		// An OSD that is stopped for maintenance says so first.
		"osd_fast_shutdown_notify_mon": "true",
	}
	maps.Copy(global, c.Options)
	var text strings.Builder
	text.WriteString("[global]\n")
	for _, key := range slices.Sorted(maps.Keys(global)) {
		fmt.Fprintf(&text, "%s = %s\n", key, global[key])
	}
	// What follows wins, since a daemon's own section does. The manager finds no modules in its own folder:
	// none is needed, and some would probe this machine's disks or could report to others.
	shared := fmt.Sprintf(`public_addr = %[1]s
cluster_addr = %[1]s
auth_cluster_required = cephx
auth_service_required = cephx
auth_client_required = cephx
auth_allow_insecure_global_id_reclaim = false
ms_bind_msgr1 = false
keyring = %[2]s
run_dir = .
crash_dir = crash
admin_socket = $name.asok
log_file = $name.log
`, here.Loopback, KeyringFile)
	fmt.Fprintf(&text, `fsid = %[1]s
mon_host = %[2]s
[mon]
%[3]smon_data = $name
mon_cluster_log_file = %[4]s
mon_cluster_log_file_level = "default=debug audit=info"
mon_data_avail_crit = 0
mon_data_avail_warn = 0
mon_allow_pool_size_one = true
mon_warn_on_pool_no_redundancy = false
mon_warn_on_msgr2_not_enabled = false
osd_pool_default_size = %[5]d
osd_pool_default_pg_autoscale_mode = off
[mon.a]
public_addr = %[2]s
[mgr]
%[3]smgr_data = $name
mgr_module_path = $name
[osd]
%[3]sosd_data = $name
bluestore_block_size = %[6]d
[client]
keyring = %[7]s
admin_socket =
log_file =
`, fsid, address, shared, LogFile, c.Copies, c.OSDBytes, KeyringFile)
	for id, daemon := range c.osds() {
		// A node's own name may have characters that CRUSH refuses.
		fmt.Fprintf(&text, "[%s]\ncrush_location = root=default host=node-%d\n", daemon, id)
	}
	return text.String()
}
