package bmc

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/google/uuid"

	"hcilab/internal/platform"
)

// Match is nil only if the BMC that reported an identity surely belongs to the host.
//
// Equal UUIDs settle it. A serial, the BMC's address and the operator's word are each weaker, since the nodes of
// one chassis may share a serial and a platform's record of an address may be stale. One of those is enough
// if nothing speaks against it, and otherwise it takes two.
func Match(c platform.BMC, reported, host platform.Identity) error {
	if err := checkWord(c); err != nil {
		return err
	}
	reported, host = telling(reported), telling(host)
	word := c.Identity != ""
	if word && !has(reported, c.Identity) {
		return fmt.Errorf("the BMC at %s reports %s, not the identity %q that bmcs gives it; correct its address or its identity",
			c.Address, describe(reported), c.Identity)
	}
	if sameUUID(reported.UUID, host.UUID) {
		return nil
	}
	serial := slices.ContainsFunc(host.Serials, func(s string) bool { return has(reported, s) })
	address, otherAddress := compareAddresses(reported.BMCs, host.BMCs)
	otherUUID := reported.UUID != "" && host.UUID != ""
	otherSerial := !serial && len(reported.Serials) > 0 && len(host.Serials) > 0
	against := otherUUID || otherSerial || otherAddress
	// A word that repeats the host's serial adds nothing to it.
	vouches := func(word string) bool { return word != "" && !has(host, word) }
	agreeing := count(serial, address, vouches(c.Identity))
	if agreeing >= 2 || (agreeing == 1 && !against) {
		return nil
	}

	sides := fmt.Sprintf("it reports %s, and the platform has %s for the node", describe(reported), describe(host))
	candidates := append([]string{reported.UUID}, reported.Serials...)
	usable := slices.IndexFunc(candidates, vouches)
	fix := "correct its address in bmcs"
	switch {
	case usable >= 0 && (!against || serial || address):
		fix += fmt.Sprintf(", or, once you have made sure that this BMC is the node's, set identity = %q there", candidates[usable])
	case c.Protocol == "ipmi":
		fix += `, or try protocol = "redfish", over which a BMC may report more`
	case !against:
		fix += `, or try protocol = "ipmi", over which a BMC may report more`
	}
	if against {
		return fmt.Errorf("the BMC at %s seems to be another machine's: %s; %s", c.Address, sides, fix)
	}
	return fmt.Errorf("nothing shows that the BMC at %s is the node's: %s; %s", c.Address, sides, fix)
}

func checkWord(c platform.BMC) error {
	if c.Identity != "" && placeholder(c.Identity) {
		return fmt.Errorf("the identity %q of the BMC at %s is one that many machines report; give a UUID or serial of this one alone", c.Identity, c.Address)
	}
	return nil
}

func count(conditions ...bool) int {
	return len(slices.DeleteFunc(conditions, func(holds bool) bool { return !holds }))
}

// compareAddresses takes no IPv6 address for evidence against an IPv4 one: a BMC may have both.
func compareAddresses(reported, known []netip.Addr) (same, other bool) {
	for _, a := range reported {
		for _, b := range known {
			if a == b {
				return true, false
			}
			other = other || a.Is4() == b.Is4()
		}
	}
	return false, other
}

// has says whether text is the machine's UUID or one of its serials.
func has(id platform.Identity, text string) bool {
	return sameUUID(id.UUID, text) || slices.ContainsFunc(id.Serials, func(s string) bool { return strings.EqualFold(s, trim(text)) })
}

func sameUUID(a, b string) bool {
	x, errX := uuid.Parse(trim(a))
	y, errY := uuid.Parse(trim(b))
	if errX != nil || errY != nil {
		return false
	}
	// Either side may have the first three fields in SMBIOS's order, and IPMI's own order is all 16 bytes reversed.
	for _, form := range []uuid.UUID{x, swapFields(x)} {
		reversed := form
		slices.Reverse(reversed[:])
		if form == y || reversed == y || reversed == swapFields(y) {
			return true
		}
	}
	return false
}

// swapFields turns between the byte orders of RFC 4122 and SMBIOS.
func swapFields(u uuid.UUID) uuid.UUID {
	slices.Reverse(u[0:4])
	slices.Reverse(u[4:6])
	slices.Reverse(u[6:8])
	return u
}

// telling leaves out all that cannot tell one machine from another.
func telling(id platform.Identity) (kept platform.Identity) {
	if u, err := uuid.Parse(trim(id.UUID)); err == nil && !placeholder(id.UUID) {
		kept.UUID = u.String()
	}
	for _, serial := range id.Serials {
		if !placeholder(serial) && !has(kept, serial) {
			kept.Serials = append(kept.Serials, trim(serial))
		}
	}
	for _, a := range id.BMCs {
		if a = a.Unmap().WithZone(""); a.IsValid() && !a.IsUnspecified() {
			kept.BMCs = append(kept.BMCs, a)
		}
	}
	return kept
}

// trim drops the padding of a field of fixed length.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) || r == unicode.ReplacementChar })
}

// What firmware reports when its maker has set nothing.
var (
	stockUUIDs = []string{
		"03000200-0400-0500-0006-000700080009", "00010203-0405-0607-0809-0a0b0c0d0e0f", "01020304-0506-0708-090a-0b0c0d0e0f10",
		"00112233-4455-6677-8899-aabbccddeeff", "12345678-1234-5678-90ab-cddeefaabbcc", "01234567-89ab-cdef-0123-456789abcdef",
		"4c4c4544-0000-2010-8020-80c04f202020", // a Dell with no service tag
	}
	stockSerial = regexp.MustCompile(`tobefilled|default|serial|notspecified|notavailable|notapplicable|notpresent|notset|unknown|unspecified|undefined|` +
		`^(none|null|empty|invalid|oem|0*1234(5(6(7(8(90?(abc(def?)?)?)?)?)?)?)?|0*9876543210?)$`)
	punctuation = regexp.MustCompile(`[^a-z0-9]`)
)

func placeholder(text string) bool {
	if u, err := uuid.Parse(trim(text)); err == nil {
		distinct := slices.Compact(slices.Sorted(slices.Values(u[:])))
		return len(distinct) <= 2 || slices.ContainsFunc(stockUUIDs, func(stock string) bool { return sameUUID(stock, text) })
	}
	plain := punctuation.ReplaceAllString(strings.ToLower(text), "")
	return len(plain) < 4 || strings.Trim(plain, plain[:1]) == "" || stockSerial.MatchString(plain)
}

func describe(id platform.Identity) string {
	var parts []string
	if id.UUID != "" {
		parts = append(parts, "UUID "+id.UUID)
	}
	for _, serial := range id.Serials {
		parts = append(parts, fmt.Sprintf("serial %q", serial))
	}
	if len(parts) == 0 {
		parts = append(parts, "no UUID or serial")
	}
	for _, a := range id.BMCs {
		parts = append(parts, "BMC address "+a.String())
	}
	return strings.Join(parts, ", ")
}
