package action

import "time"

// The names are for the code that carries an action out. All other code asks for a Kind's traits.
const (
	VMPowerOff           = "vm_power_off"
	VMPowerOn            = "vm_power_on"
	VMMigrate            = "vm_migrate"
	VMSnapshot           = "vm_snapshot"
	NodeEnterMaintenance = "node_enter_maintenance"
	NodeExitMaintenance  = "node_exit_maintenance"
	NodePowerOff         = "node_power_off"
	NodePowerOn          = "node_power_on"
	Hook                 = "hook"
	MemberFail           = "member_fail"
	MemberReplace        = "member_replace"
	Scrub                = "scrub"
	DropCaches           = "drop_caches"
)

var table = []Kind{
	{
		Name: VMPowerOff, On: VMs, By: Platform, Timeout: 5 * time.Minute, Effect: CutsPower, UndoneBy: VMPowerOn,
		Meaning: "Cuts the VMs' power, with no shutdown",
		Told:    "%s lost power",
	},
	{
		Name: VMPowerOn, On: VMs, By: Platform, Timeout: 20 * time.Minute, Effect: PowersOn,
		Meaning: "Powers on those of the VMs that are off", Doing: "powering on",
		Told: "%s got power again",
	},
	{
		Name: VMMigrate, On: VMs, By: Platform, Keys: []string{"to"}, Timeout: 30 * time.Minute, Effect: Moves,
		Meaning: "Moves each VM to the node at position `to`, by default its next",
		Told:    "%s moved to another node",
	},
	{
		Name: VMSnapshot, On: VMs, By: Platform, Timeout: 20 * time.Minute,
		Meaning: "Takes a snapshot of each VM's disks",
		Told:    "a snapshot was taken of %s",
	},
	{
		Name: NodeEnterMaintenance, On: Nodes, By: Platform, Timeout: time.Hour, Effect: Moves, UndoneBy: NodeExitMaintenance,
		Meaning: "Moves the VMs off the nodes, and puts these in maintenance",
		Told:    "%s went into maintenance",
	},
	{
		Name: NodeExitMaintenance, On: Nodes, By: Platform, Timeout: 30 * time.Minute, Effect: BringsBack,
		Meaning: "Ends the maintenance, and brings the run's VMs back", Doing: "ending the maintenance of",
		Told: "%s came out of maintenance",
	},
	{
		Name: NodePowerOff, On: Nodes, By: Platform, Timeout: 5 * time.Minute, Effect: CutsPower | Moves, UndoneBy: NodePowerOn,
		Meaning: "Cuts the nodes' power, all at once",
		Told:    "%s lost power",
	},
	{
		Name: NodePowerOn, On: Nodes, By: Platform, Timeout: 20 * time.Minute, Effect: PowersOn,
		Meaning: "Powers the nodes on", Doing: "powering on",
		Told: "%s got power again",
	},
	{
		Name: Hook, By: Operator, Keys: []string{"hook"}, Timeout: time.Hour, Effect: Anything,
		Meaning: "Runs the command that the module's `hooks` input has for the name in `hook`",
		Told:    "the hook %s ran",
	},
	{
		Name: MemberFail, On: Disks, By: Guest, Keys: []string{"member"}, Timeout: 5 * time.Minute,
		Meaning: "Fails the disk at index `member` (0) of a redundant RAID",
		Told:    "a disk failed in %s",
	},
	{
		Name: MemberReplace, On: Disks, By: Guest, Keys: []string{"member"}, Timeout: 12 * time.Hour,
		Meaning: "Puts that disk back as a new one, and waits for the rebuild",
		Told:    "a disk was replaced in %s",
	},
	{
		Name: Scrub, On: Disks, By: Guest, Timeout: 12 * time.Hour,
		Meaning: "Checks all the data of a redundant RAID, Btrfs or ZFS",
		Told:    "a scrub began in %s",
	},
	{
		Name: DropCaches, On: VMs, By: Guest, Timeout: 5 * time.Minute,
		Meaning: "Syncs, and empties the guest's caches",
		Told:    "the caches were dropped in %s",
	},
}
