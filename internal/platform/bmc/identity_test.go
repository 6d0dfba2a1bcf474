package bmc

import (
	"net/netip"
	"testing"

	"hcilab/internal/platform"
)

const (
	ourUUID   = "b11cc600-6d10-11ec-8000-3cecefc846f8"
	otherUUID = "b11cc600-6d10-11ec-8000-3cecefc846f9"
)

// machine sorts its parts into an identity.
func machine(parts ...string) (id platform.Identity) {
	for _, part := range parts {
		if at, err := netip.ParseAddr(part); err == nil {
			id.BMCs = append(id.BMCs, at)
		} else if len(part) == len(ourUUID) {
			id.UUID = part
		} else {
			id.Serials = append(id.Serials, part)
		}
	}
	return id
}

func TestMatch(t *testing.T) {
	const (
		here, there     = "192.0.2.11", "192.0.2.12"
		another, unsure = "seems to be another machine's", "nothing shows"
		suggestion      = `identity = "` + ourUUID + `"`
	)
	for _, c := range []struct {
		name, word     string
		reported, host platform.Identity
		want           []string
	}{
		{"the UUID", "", machine(ourUUID), machine("B11CC600-6D10-11EC-8000-3CECEFC846F8"), nil},
		{"the UUID in SMBIOS's order", "", machine("00c61cb1-106d-ec11-8000-3cecefc846f8"), machine(ourUUID), nil},
		{"the UUID reversed", "", machine("f846c8ef-ec3c-0080-ec11-106d00c61cb1"), machine(ourUUID), nil},
		{"IPMI's order read as SMBIOS's", "", machine("efc846f8-3cec-8000-ec11-106d00c61cb1"), machine(ourUUID), nil},
		{"the UUID, whatever else differs", "", machine(ourUUID, "BOARD1", here), machine(ourUUID, "TAG0001", there), nil},
		{"a padded serial", "", machine(ourUUID, "CN7001", "tag0001 \x00"), machine("TAG0001"), nil},
		{"the address", "", machine(ourUUID, "::ffff:"+here), machine("NODE1", here), nil},
		{"a serial, at an address of the other family", "", machine("NODE1", "2001:db8::1"), machine("NODE1", here), nil},
		{"a serial and the address, with a GUID of the BMC's own", "", machine(otherUUID, "NODE1", here), machine(ourUUID, "NODE1", here), nil},
		{"the word, with nothing to compare", ourUUID, machine(ourUUID, here), machine(), nil},
		{"the word for a serial", "node1", machine("NODE1"), machine(ourUUID), nil},
		{"the word and the address, with serials of two kinds", ourUUID, machine(ourUUID, "BLOCK1", here), machine("NODE1", here), nil},
		{"the word and a serial, behind NAT", ourUUID, machine(ourUUID, "NODE1", there), machine("NODE1", here), nil},

		{"one digit off", "", machine(otherUUID, there), machine(ourUUID), []string{another, otherUUID, ourUUID, "correct its address", `"redfish"`}},
		{"a neighbour with the enclosure's serial", "", machine(otherUUID, "BLOCK1"), machine(ourUUID, "BLOCK1"), []string{another}},
		{"the same, by its address", "", machine("BLOCK1", there), machine("BLOCK1", here), []string{another, here, there}},
		{"the same, with that serial for a word", "BLOCK1", machine(otherUUID, "BLOCK1"), machine(ourUUID, "BLOCK1"), []string{another}},
		{"a stale address", "", machine(ourUUID, "NODE2", here), machine("NODE1", here), []string{another, "NODE1", "NODE2", suggestion}},
		{"the word against the UUID", otherUUID, machine(otherUUID), machine(ourUUID), []string{another}},
		{"the word against serial and address", "NODE2", machine("NODE2", there), machine("NODE1", here), []string{another}},
		{"a word that the BMC does not bear out", otherUUID, machine(ourUUID), machine(ourUUID), []string{"not the identity", ourUUID, otherUUID}},
		{"nothing to compare", "", machine(ourUUID, here), machine("NODE1"), []string{unsure, suggestion}},
		{"nothing at all", "", machine(), machine(), []string{unsure, "no UUID or serial"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			err := Match(platform.BMC{Protocol: "ipmi", Address: "bmc", Identity: c.word}, c.reported, c.host)
			if c.want == nil {
				must(t, err)
			} else {
				fails(t, err, c.want...)
			}
		})
	}
}

func TestPlaceholdersAreNoEvidence(t *testing.T) {
	for _, text := range []string{
		"00000000-0000-0000-0000-000000000000", "FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF", "03000200-0400-0500-0006-000700080009",
		"00020003-0004-0005-0006-000700080009", "To be filled by O.E.M.", "To Be Filled By O.E.M. ", "Default string", "System Serial Number",
		"Not Specified", "N/A", "None", "unknown", "0123456789", "1234567890", "123456789", "0000000000", "xxxxxxx", "..........", " ", "\xff\xff\xff\xff",
	} {
		t.Run(text, func(t *testing.T) {
			c := platform.BMC{Address: "bmc"}
			fails(t, Match(c, machine(text), machine(text)), "nothing shows")
			must(t, Match(c, machine(text, "192.0.2.11"), machine(ourUUID, "NODE1", "192.0.2.11")))
			c.Identity = text
			fails(t, Match(c, machine(text), machine()), "many machines")
		})
	}
	fails(t, Match(platform.BMC{}, machine("0.0.0.0"), machine("0.0.0.0")), "nothing shows")
}
