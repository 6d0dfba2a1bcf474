package local

import (
	"fmt"
	"slices"
)

// The mean sizes of mixed loads, in KiB.
const (
	oltpKiB    = 0.9*8 + 0.1*32
	restoreKiB = (64 + 128 + 256 + 512 + 1024) / 5.0
)

// sizeSpread is each mix's standard deviation, as a share of its mean.
var sizeSpread = map[float64]float64{oltpKiB: 0.7, restoreKiB: 0.9}

var (
	slowDisks = limit{iops: 200, megabytesPerS: 32}
	// At a depth of one, the disk must be far slower than an emulated guest is to send its next request.
	slowestDisks = limit{iops: 100, megabytesPerS: 32}
	// For work that runs until it is done, which would take long on those.
	quickerDisks = limit{iops: 600, megabytesPerS: 32}

	oltpData = load{readKiB: oltpKiB, writeKiB: oltpKiB, readShare: 0.5, iops: 200, depth: 4 * 8}
	oltpLog  = load{writeKiB: 32, iops: 20, depth: 2}
	anything = load{readKiB: maybe, writeKiB: maybe}
)

func oltp(step, vms string, from, to moment) []traffic {
	return []traffic{{step, vms, "data", from, to, oltpData}, {step, vms, "log", from, to, oltpLog}}
}

// lightOLTP is at a quarter of the usual rates, which two cores can carry beside Ceph.
func lightOLTP(step, vms string, from, to moment) []traffic {
	all := oltp(step, vms, from, to)
	for i := range all {
		all[i].iops /= 4
	}
	return all
}

// checkedWrites is the verify tool late in a step, when it has read back what it wrote before a cut.
func checkedWrites(step, vms string) []traffic {
	return []traffic{{step, vms, "checked", beforeEnd(40), beforeEnd(20), load{writeKiB: 4, iops: 5}}}
}

func silent(step, vms string, from, to moment) []traffic {
	return []traffic{{step, vms, "data", from, to, idle}, {step, vms, "log", from, to, idle}}
}

func desktops(iops float64) load {
	return load{readKiB: oltpKiB, writeKiB: 32, readShare: 0.5, iops: iops, depth: 8 + 1}
}

// data is a load on the data disks throughout a step.
func data(step, vms string, l load) traffic {
	return traffic{step: step, vms: vms, role: "data", load: l}
}

func each[T any](values []T, one func(T) traffic) (all []traffic) {
	for _, v := range values {
		all = append(all, one(v))
	}
	return all
}

func postgres(step string) description {
	return description{traffic: []traffic{
		{step: step, vms: "db-0", role: "wal", load: load{readKiB: maybe, writeKiB: some}},
		data(step, "db-0", load{readKiB: maybe, writeKiB: some}), // checkpoints
	}}
}

const (
	twoVMs   = "vms-0 vms-1"
	twoDBs   = "db-0 db-1"
	threeDBs = twoDBs + " db-2"
)

// catalogue says what each blueprint's README promises, with its small.yaml.
var catalogue = map[string]description{
	"smoke": {slow: slowestDisks, traffic: append(
		each([]float64{1, 4, 16}, func(depth float64) traffic {
			return data(fmt.Sprintf("depth[depth=%g]", depth), twoVMs, load{readKiB: 4, depth: depth, disks: 1})
		}),
		data("mixed", twoVMs, load{readKiB: 8, writeKiB: 8, readShare: 0.7, depth: 2 * 4}),
	)},
	"four-corners": {nodes: 1, slow: slowDisks, traffic: []traffic{
		data("corners/8k-read", "vms-0", load{readKiB: 8, depth: 6 * 4}),
		data("corners/1m-read", "vms-0", load{readKiB: 1024, depth: 6 * 4}),
		data("corners/8k-write", "vms-0", load{writeKiB: 8, depth: 6 * 4}),
		data("corners/1m-write", "vms-0", load{writeKiB: 1024, depth: 6 * 4}),
	}},
	// Slower yet, since its four guests may share two cores.
	"scale-out": {slow: limit{40, 32}, traffic: []traffic{
		data("alone", "vms-0", load{readKiB: 8, depth: 1}),
		data("scale[per_node=1]", twoVMs, load{readKiB: 8, depth: 1}),
		data("scale[per_node=2]", twoVMs+" vms-2 vms-3", load{readKiB: 8, depth: 1}),
	}},
	"concurrency-sweep": {slow: slowestDisks, traffic: each([]float64{1, 2, 4, 8, 16, 32}, func(depth float64) traffic {
		return data(fmt.Sprintf("sweep[depth=%g]", depth), twoVMs, load{readKiB: 8, depth: depth})
	})},
	"oltp": {traffic: slices.Concat(
		oltp("steady", "db-0", nil, nil), silent("steady", "db-1", at(0), at(2-edge)), oltp("steady", "db-1", at(3), nil),
	)},
	"db-colocation": {nodes: 3, traffic: slices.Concat(
		oltp("colocate", "oltp-0", nil, at(15)), oltp("colocate", "oltp-0", at(15), nil),
		silent("colocate", "dss-0 dss-1", at(0), at(15-edge)),
		[]traffic{
			{"colocate", "dss-0 dss-1", "data", at(16), nil, load{readKiB: 1024, iops: 20, depth: 4 * 10}},
			{"colocate", "dss-0 dss-1", "log", at(16), nil, oltpLog},
		},
	)},
	"vdi": {nodes: 1, traffic: []traffic{
		data("density[per_node=1]", "desktop-0", desktops(26)),
		data("density[per_node=2]", "desktop-0 desktop-1", desktops(26)),
	}},
	"db-restore":        {slow: slowDisks, traffic: []traffic{data("ingest", "db-0", load{writeKiB: restoreKiB, depth: 2 * 4, totalMiB: 1024})}},
	"large-working-set": {slow: quickerDisks, traffic: []traffic{data("hot-set", "db-0", load{readKiB: 8, depth: 2 * 4, totalMiB: 200})}},
	"hotspot":           {slow: slowDisks, traffic: []traffic{data("skew/read", "vm-0", load{readKiB: 8, depth: 4 * 2})}},
	"tier-migration": {slow: slowDisks, traffic: each([]float64{16, 32, 64}, func(kib float64) traffic {
		return data(fmt.Sprintf("promote/read[block=%gk]", kib), "vm-0", load{readKiB: kib, depth: 2 * 2})
	})},
	"cache-warmup": {slow: quickerDisks, traffic: []traffic{data("warm", "vm-0", load{readKiB: 8, depth: 4 * 2, totalMiB: 128})}},
	"compressibility": {nodes: 1, slow: quickerDisks, traffic: []traffic{
		data("data/write", "vms-0", load{writeKiB: 64, depth: 4 * 2, totalMiB: 4 * 64}),
		data("data/read", "vms-0", load{readKiB: 64, depth: 4 * 2, totalMiB: 4 * 64}),
		data("data/check", "vms-0", load{readKiB: some, totalMiB: 16, disks: 1}), // the script fails if the data is wrong
	}},
	"seek-distance": {slow: slowestDisks, traffic: []traffic{
		data("span[class=a", "a-0", load{readKiB: 8, depth: 1}), data("skewed[class=a", "a-0", load{readKiB: 8, depth: 1}),
		data("span[class=b", "b-0", load{readKiB: 8, depth: 1}), data("skewed[class=b", "b-0", load{readKiB: 8, depth: 1}),
	}},
	"backup-streams": {slow: slowDisks, traffic: []traffic{
		{step: "backup", vms: "backup-0", role: "target", load: load{writeKiB: some, asked: 16 * 2, totalMiB: 256}},
		data("backup", "source-0", load{readKiB: 1024, depth: 2, totalMiB: 256}),
	}},
	"scsi-controller": {traffic: slices.Concat(bursts("paravirtual"), bursts("lsi"))},
	"filesystem-queue-depth": {slow: slowDisks, traffic: []traffic{
		data("depth/libaio", "vm-0", load{writeKiB: 8, depth: 8}),
		data("depth/threads[filesystem=none]", "vm-0", load{writeKiB: 8, depth: 8}),
		data("depth/threads", "vm-0", load{writeKiB: 8, asked: 8}), // the depth that a filesystem lets through is the question
	}},
	"video-streams": {traffic: each([]string{"raw", "xfs", "btrfs"}, func(layout string) traffic {
		return data("record/write[layout="+layout+"]", layout+"-0", load{writeKiB: some, asked: 8 * 4, totalMiB: 2 * 8 * 32}) // mirrored
	})},
	"striped-volumes": {slow: slowDisks, traffic: []traffic{
		data("stripe[disks=1]", "disks-1-0", load{writeKiB: 1024, depth: 8}),
		data("stripe[disks=2]", "disks-2-0", load{writeKiB: 512, asked: 8}), // md's chunk
		data("stripe[disks=4]", "disks-4-0", load{writeKiB: 512, asked: 8}),
	}},
	"metadata-ops": {traffic: append(
		each([]string{"ext4", "xfs", "btrfs"}, func(fs string) traffic {
			return data("metadata[filesystem="+fs+",operation=msync-dirty]", "vm-0", load{readKiB: maybe, writeKiB: some})
		}),
		data("metadata", "vm-0", anything),
	)},
	"vdbench-fleet": {feature: "vdbench", slow: slowDisks, traffic: []traffic{data("load", twoVMs, load{readKiB: 8, writeKiB: 8, readShare: 0.7})}},

	"max-iops": {slow: slowDisks, answer: float64(slowDisks.iops), traffic: []traffic{data("limit", twoVMs, load{readKiB: 8, writeKiB: 8, readShare: 0.7})}},

	// The log's disk sets the limit, since an emulated CPU's wanders. A trial is too short to be sure of a checkpoint.
	"pg-max-tps": {nodes: 1, slow: limit{40, 32}, traffic: []traffic{postgres("limit").traffic[0], data("limit", "db-0", load{readKiB: maybe, writeKiB: maybe})}},

	"pg-io-profile": postgres("profile"),
	"pg-checkpoint": postgres("spread"),
	// These two databases fit in their buffers, so nothing is read.
	"pg-hugepages": {traffic: []traffic{data("pages", "db-0", load{writeKiB: maybe})}},
	"pg-density":   {traffic: []traffic{data("density", twoDBs, load{writeKiB: maybe})}},

	"power-loss": {cluster: "ceph", traffic: slices.Concat(
		lightOLTP("outage", twoDBs, nil, began("cut")), silent("outage", twoDBs, ended("cut"), began("restore")), lightOLTP("outage", twoDBs, beforeEnd(30), beforeEnd(10)),
		checkedWrites("outage", twoDBs),
	)},
	// On plain files, since TestNodeFailureAgreesWithCeph runs it on Ceph.
	"node-failure": {traffic: slices.Concat(
		lightOLTP("failure", "db-0", nil, began("fail")), silent("failure", "db-0", ended("fail"), began("return")), lightOLTP("failure", "db-0", beforeEnd(30), beforeEnd(10)),
		lightOLTP("failure", "db-1", nil, beforeEnd(10)), checkedWrites("failure", twoDBs),
	)},
	"vm-failover": {cluster: "ceph", nodes: 3, traffic: slices.Concat(
		lightOLTP("failover", "db-0", nil, began("fail")), lightOLTP("failover", "db-0", began("return"), beforeEnd(10)), lightOLTP("failover", "db-1 db-2", nil, beforeEnd(10)),
		checkedWrites("failover", threeDBs),
	)},
	"rolling-maintenance": {cluster: "ceph", nodes: 3, traffic: slices.Concat(
		lightOLTP("rolling", threeDBs, nil, began("empty.node0")), lightOLTP("rolling", threeDBs, beforeEnd(15), nil),
	)},
	"live-migration": {cluster: "ceph", traffic: slices.Concat(
		lightOLTP("migration", "db-0", nil, began("move.1")), lightOLTP("migration", "db-0", beforeEnd(15), nil),
	)},
	"snapshot-impact": {cluster: "ceph", traffic: slices.Concat(
		lightOLTP("snapshots", twoDBs, nil, began("snapshot.1")), lightOLTP("snapshots", twoDBs, ended("snapshot.3"), nil),
	)},
	"boot-storm": {cluster: "ceph", traffic: append(lightOLTP("storm", "db-0", nil, nil),
		traffic{"storm", "desktop-0 desktop-1", "data", ended("night"), began("morning"), idle},
		traffic{"storm", "desktop-0 desktop-1", "data", beforeEnd(30), nil, desktops(12)},
	)},
	"data-integrity": {cluster: "ceph", traffic: []traffic{
		data("write", twoVMs, load{readKiB: maybe, writeKiB: some, totalMiB: 2 * 32}),
		data("before", twoVMs, load{readKiB: some, totalMiB: 2 * 32}),
		data("after", twoVMs, load{readKiB: some, totalMiB: 2 * 32}),
	}},
	"rebuild-under-load": {cluster: "ceph", traffic: []traffic{
		{"rebuild", "vm-0", "data", nil, began("fail"), load{readKiB: some, writeKiB: some}},
		// The new member is written whole, from the other two.
		{"rebuild", "vm-0", "data", began("replace"), ended("replace"), load{readKiB: some, writeKiB: some}},
	}},
}

func bursts(controller string) []traffic {
	return each([]float64{200, 400}, func(iops float64) traffic {
		l := load{readKiB: 8, writeKiB: 8, readShare: 0.5, iops: iops, depth: 2 * 32}
		return data(fmt.Sprintf("load[controller=%s,iops=%g]", controller, iops), controller+"-0", l)
	})
}
