package bmc

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"testing"

	"hcilab/internal/platform"
	"hcilab/internal/platform/bmc/ipmisim"
)

func TestRedfishFiresInOneExchangeAndDoesNotWait(t *testing.T) {
	m := newMock(t, nil)
	s := open(t, m.BMC)
	armed := arm(t, s, platform.PowerOff)
	m.wantResets(t)
	m.take()
	must(t, armed.Fire(t.Context()))
	if seen := m.take(); !slices.Equal(seen, []string{"POST " + resetPath}) {
		t.Errorf("Fire took %q", seen)
	}
	m.wantResets(t, "ForceOff")
	wantState(t, s, platform.PowerOn)
}

func TestRedfishStaysArmedWhenTheBMCHangsUp(t *testing.T) {
	m := newMock(t, nil)
	armed := arm(t, open(t, m.BMC), platform.PowerOff)
	// As when its idle time ends just as the request comes.
	m.behave(func(http.ResponseWriter, *http.Request) int {
		m.quirk = nil
		panic(http.ErrAbortHandler)
	})
	must(t, armed.Fire(t.Context()))
	m.wantResets(t, "ForceOff")
}

func TestRedfishStates(t *testing.T) {
	m := newMock(t, nil)
	s := open(t, m.BMC)
	for state, want := range map[string]platform.Power{"On": platform.PowerOn, "Off": platform.PowerOff, "PoweringOff": 0, "PoweringOn": 0} {
		m.serve(systemPath, system(state, "", ""))
		wantState(t, s, want)
	}
	m.take()
	m.serve(systemPath, `{"PowerState": null}`)
	_, err := s.State(t.Context())
	fails(t, err, "no PowerState")
	if seen := m.take(); !slices.Equal(seen, []string{"GET " + systemPath}) {
		t.Errorf("a later look took %q", seen)
	}
}

func TestRedfishSendsTheTagOnlyWhenAsked(t *testing.T) {
	for name, quirk := range map[string]func(http.ResponseWriter, *http.Request) int{
		"iDRAC10 refuses any": when(http.StatusPreconditionFailed, func(r *http.Request) bool { return r.Header.Get("If-Match") != "" }),
		"AMI needs it":        when(http.StatusPreconditionRequired, func(r *http.Request) bool { return isReset(r) && r.Header.Get("If-Match") != mockETag }),
	} {
		t.Run(name, func(t *testing.T) {
			m := newMock(t, nil)
			m.behave(quirk)
			must(t, set(t, open(t, m.BMC), platform.PowerOff))
			m.wantResets(t, "ForceOff")
		})
	}
}

func TestRedfishResetRefused(t *testing.T) {
	m := newMock(t, nil)
	s := open(t, m.BMC)
	m.behave(when(http.StatusConflict, isReset))
	must(t, set(t, s, platform.PowerOn)) // it is on already
	fails(t, set(t, s, platform.PowerOff), "refuses ForceOff", "409", "the mock's reason")
	m.behave(when(http.StatusForbidden, isReset))
	fails(t, set(t, s, platform.PowerOn), "operator role")
}

func TestRedfishResetTypes(t *testing.T) {
	for name, action := range map[string]string{
		"ForceOn": allowing(`"ForceOn", "ForceOff"`),
		"On":      "", // no list at all
	} {
		m := newMock(t, nil)
		m.serve(systemPath, system("Off", action, ""))
		must(t, set(t, open(t, m.BMC), platform.PowerOn))
		m.wantResets(t, name)
	}
}

func TestRedfishRefusesWhatItCannotSwitchSafely(t *testing.T) {
	const info = systemPath + "/ResetActionInfo"
	for _, c := range []struct{ path, page, want string }{
		{systemsPath, `{"Members": [{"@odata.id": "` + systemPath + `"}, {"@odata.id": "/2"}]}`, "2 systems"},
		{systemsPath, `{"Members@odata.count": 4, "Members": [{"@odata.id": "` + systemPath + `"}]}`, "4 systems"},
		{systemsPath, `{"Members@odata.nextLink": "/more", "Members": [{"@odata.id": "` + systemPath + `"}]}`, "more systems"},
		{systemsPath, `{"Members": []}`, "0 systems"},
		{systemPath, `{"PowerState": "On"}`, "no reset action"},
		{systemPath, system("On", allowing(`"On", "GracefulShutdown"`), ""), "does not allow ForceOff"},
		{systemPath, system("On", allowing(`"ForceOff", "PushPowerButton"`), ""), "could not bring the power back"},
		{systemPath, system("On", `, "@Redfish.ActionInfo": "`+info+`"`, ""), `only ["On" "Nmi"]`},
		{serviceRoot, "<html>Log in</html>", "not Redfish's JSON"},
	} {
		t.Run(c.want, func(t *testing.T) {
			m := newMock(t, nil)
			m.serve(info, `{"Parameters": [{"Name": "ResetType", "AllowableValues": ["On", "Nmi"]}]}`)
			m.serve(c.path, c.page)
			fails(t, set(t, open(t, m.BMC), platform.PowerOff), c.want, m.Address)
			m.wantResets(t)
		})
	}
}

func TestRedfishIdentity(t *testing.T) {
	for more, serials := range map[string][]string{
		`"Manufacturer": "Dell Inc.", "SerialNumber": "BOARD1", "SKU": "TAG0001"`:                            {"BOARD1", "TAG0001"},
		`"Manufacturer": "Lenovo", "SerialNumber": "NODE1", "SKU": "MODEL1"`:                                 {"NODE1"},
		`"SerialNumber": "BLOCK1", "Oem": {"Supermicro": {}}, "Links": {"Chassis": [{"@odata.id": "/own"}]}`: {"BLOCK1", "BOARD1"},
		// Fields of other types than the standard's.
		`"SerialNumber": 17, "SKU": [], "Links": "none", "MemorySummary": {"TotalSystemMemoryGiB": "64"}, "Boot": {"BootOrder": {}}`: nil,
	} {
		m := newMock(t, nil)
		m.serve("/own", `{"SerialNumber": "CASE1", "Oem": {"Supermicro": {"BoardSerialNumber": "BOARD1"}}}`)
		m.serve(systemPath, system("On", "", ","+more))
		s := open(t, m.BMC)
		got, err := s.Identify(t.Context())
		if want := (platform.Identity{UUID: ourUUID, Serials: serials, BMCs: loopback}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v; want %+v", more, got, err, want)
		}
		must(t, set(t, s, platform.PowerOff))
	}
}

func TestRedfishWithoutDNS(t *testing.T) {
	m := newMock(t, nil)
	m.behave(func(http.ResponseWriter, *http.Request) int {
		m.pages[systemPath] = system([]string{"On", "Off"}[len(m.resets)%2], "", "")
		return 0
	})
	cycleWithoutDNS(t, m.BMC)
}

func TestRedfishTriesAWrongPasswordOnce(t *testing.T) {
	always := func(*http.Request) bool { return true }
	for name, quirk := range map[string]func(http.ResponseWriter, *http.Request) int{
		"as the standard has it":         nil,
		"with a root that needs a login": when(http.StatusUnauthorized, always),
		"with 403":                       when(http.StatusForbidden, always),
	} {
		t.Run(name, func(t *testing.T) {
			m := newMock(t, nil)
			m.behave(quirk)
			insist(t, openAs(t, m.BMC, nil, ipmisim.Username, wrongPassword), "refuses the login")
			m.with(func() {
				if m.badLogins != 1 {
					t.Errorf("%d attempts", m.badLogins)
				}
			})
		})
	}
}

func TestRedfishNamesWhatIsWrongWithTLS(t *testing.T) {
	look := func(c platform.BMC, insecure bool) error {
		c.Insecure = insecure
		_, err := open(t, c).State(t.Context())
		return err
	}
	fails(t, look(newMock(t, nil).BMC, false), "certificate", "trust its CA")

	rsaOnly := newMock(t, &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_256_GCM_SHA384}})
	fails(t, look(rsaOnly.BMC, false), "RSA key exchange", "enable ECDHE")
	must(t, look(rsaOnly.BMC, true))

	fails(t, look(newMock(t, &tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11}).BMC, true), "no TLS 1.2")

	plain := httptest.NewServer(http.NotFoundHandler())
	c := platform.BMC{Protocol: "redfish", Address: plain.Listener.Addr().String()}
	fails(t, look(c, true), "does not speak HTTPS")
	plain.Close()
	fails(t, look(c, true), "check its address")
}

func TestRedfishKeepsToItsBMC(t *testing.T) {
	m, stranger := newMock(t, nil), newMock(t, nil)
	redirect := func(status int, to string) {
		m.behave(func(w http.ResponseWriter, r *http.Request) int {
			w.Header().Set("Location", to)
			return when(status, func(r *http.Request) bool { return r.URL.Path == resetPath })(w, r)
		})
	}
	s := open(t, m.BMC)
	redirect(http.StatusPermanentRedirect, stranger.server.URL+resetPath)
	fails(t, set(t, s, platform.PowerOff), "redirects to "+stranger.server.URL)
	redirect(http.StatusFound, systemPath)
	fails(t, set(t, s, platform.PowerOff), "302")
	m.wantResets(t)

	redirect(http.StatusPermanentRedirect, resetPath+"/")
	m.serve(systemsPath, `{"Members": [{"@odata.id": "`+stranger.server.URL+systemPath+`"}]}`)
	must(t, set(t, s, platform.PowerOff))
	m.wantResets(t, "ForceOff")
	if seen := stranger.take(); len(seen) > 0 {
		t.Errorf("another BMC saw %q", seen)
	}
}
