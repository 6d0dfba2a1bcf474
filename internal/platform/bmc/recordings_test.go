package bmc

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"hcilab/internal/platform"
	"hcilab/internal/testenv"
)

// The replies are the fixtures of bmc-toolbox/bmclib.
func TestRepliesOfRealBMCs(t *testing.T) {
	bmclib := filepath.Join(os.Getenv("HCILAB_REFERENCES"), "bmclib")
	if _, err := os.Stat(bmclib); err != nil {
		testenv.Skip(t, "the replies of real BMCs: HCILAB_REFERENCES has no bmclib")
	}
	const dell = systemsPath + "/System.Embedded.1"
	for _, c := range []struct {
		name, folder, root, systems, system, path string
		want                                      platform.Identity
	}{
		{"Dell", "internal/redfishwrapper/fixtures/dell", "serviceroot", "systems", "system.embedded.1", dell,
			machine("4c4c4544-004c-4410-8058-c6c04f443533", "CNCMU0005400IJ", "FOOXD53")},
		{"Dell under another brand", "providers/dell/fixtures", "serviceroot", "systems", "systems_embedded_not_dell.1", dell,
			machine("4c4c4544-0030-5210-8047-c6c04f5a4333", "FOOBAR123", "FOOBAR")},
		{"Lenovo, whose SKU is a model", "providers/lenovo/fixtures/v1", "serviceroot", "systems", "system.lenovo", systemPath,
			machine("92384634-2938-2342-8820-489239905423", "J100ABCD")},
		{"Supermicro with Redfish 1.14", "internal/redfishwrapper/fixtures", "smc_1.14.0_serviceroot", "smc_1.14.0_systems", "smc_1.14.0_systems_1", systemPath,
			machine("b11cc600-6d10-11ec-8000-3cecefc846f8", "S482931X2814218")},
		{"Supermicro that lists no reset types", "internal/redfishwrapper/fixtures", "serviceroot", "systems", "systems_1", systemPath,
			machine("0032331a-24d7-ec11-8000-3cecefcefeda", "FOOBAR")},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := newMock(t, nil)
			m.with(func() { clear(m.pages) })
			for path, name := range map[string]string{serviceRoot: c.root, systemsPath: c.systems, c.path: c.system} {
				page, err := os.ReadFile(filepath.Join(bmclib, c.folder, name+".json"))
				must(t, err)
				m.serve(path, string(page))
			}
			s := open(t, m.BMC)
			wantState(t, s, platform.PowerOn)

			got, err := s.Identify(t.Context())
			must(t, err)
			if c.want.BMCs = loopback; !reflect.DeepEqual(got, c.want) {
				t.Errorf("%+v; want %+v", got, c.want)
			}
			must(t, Match(m.BMC, got, machine(c.want.Serials[len(c.want.Serials)-1])))
			fails(t, Match(m.BMC, got, machine(otherUUID, "To be filled by O.E.M.", "7X06CTO1WW")), "another machine's")

			for _, to := range []platform.Power{platform.PowerOff, platform.PowerOn} {
				armed := arm(t, s, to)
				m.take()
				must(t, armed.Fire(t.Context()))
				if seen := m.take(); !slices.Equal(seen, []string{"POST " + c.path + "/Actions/ComputerSystem.Reset"}) {
					t.Errorf("Fire took %q", seen)
				}
			}
			m.wantResets(t, "ForceOff", "On")
		})
	}
}
