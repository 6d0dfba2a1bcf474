package doctor

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/x509roots/fallback/bundle"

	"hcilab/internal/checkup"
	"hcilab/internal/platform"
	"hcilab/internal/platform/retry"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// ProbeKey is all that the checks write. It lies where a fleet's key may write, and in no run.
const ProbeKey = record.RunsFolder + "doctor.txt"

// patient outlasts the passing errors of a store that is starting.
var patient = retry.Every(time.Second).Times(3)

// bucket has the checks of the store.
type bucket struct {
	*Site
	s3 *store.S3
	// trouble is the outcome of a store that this machine cannot use, which guests still might.
	trouble checkup.Outcome
	// These are from its answers.
	chain []*x509.Certificate
	ahead time.Duration
}

func (s *Site) checkStore(ctx context.Context, manager <-chan string) []checkup.Check {
	b := &bucket{Site: s, trouble: checkup.FailedIf(s.Attended)}
	route := checkup.Probe{Name: "store-route", Look: func(ctx context.Context, n *checkup.Notes) error { return b.route(ctx, <-manager, n) }}
	keyed := []checkup.Probe{{Name: "store-write", Look: b.write}, {Name: "store-missing", Look: b.missing}}
	plain := []checkup.Probe{{Name: "store-tls", Look: b.tls}, {Name: "store-clock", Look: b.clock}}
	all := slices.Concat([]checkup.Probe{{Name: "store"}}, plain, keyed, []checkup.Probe{route})
	const canary = "Apply checks it then, and `hcilab doctor --canary` proves that guests reach it."
	if s.Store == nil {
		return checkup.Skip("the store does not exist until apply", canary, all...)
	}
	var err error
	if b.s3, err = store.NewS3(*s.Store); err != nil {
		return append([]checkup.Check{{Name: "store", Outcome: checkup.Failed, Seen: err.Error(), Fix: "Correct the input store."}},
			checkup.Skip("the store cannot be used", "Mend store first.", all[1:]...)...)
	}
	err = patient.Do(ctx, func() (err error) { _, b.ahead, err = b.ask(ctx); return err })
	if err != nil && s.BuiltIn {
		return checkup.Skip("hcilab's own store is down, and starts when a run needs it", "`hcilab doctor --canary` proves that guests reach it.", all...)
	}
	checks := checkup.Run(ctx, checkup.Probe{Name: "store", Look: func(ctx context.Context, n *checkup.Notes) error { return b.address(ctx, err, n) }})
	if err != nil {
		checks = append(checks, checkup.Skip("the store does not answer", "Mend store first.", slices.Concat(plain, keyed)...)...)
	} else {
		checks = append(checks, checkup.Run(ctx, slices.Concat(plain, keyed)...)...)
	}
	return append(checks, checkup.Run(ctx, route)...)
}

// ask sends no key, over a connection of its own, and gives between which offsets the store's clock lies.
func (b *bucket) ask(ctx context.Context) (low, high time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, b.endpoint().JoinPath(b.Store.Bucket).String(), nil)
	if err != nil {
		return 0, 0, err
	}
	// The chain is judged apart, as a guest would judge it.
	via := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	if !b.BuiltIn {
		via.Proxy = http.ProxyFromEnvironment
	}
	sent := time.Now()
	response, err := via.RoundTrip(request)
	if err != nil {
		return 0, 0, err
	}
	defer response.Body.Close()
	if response.TLS != nil {
		b.chain = response.TLS.PeerCertificates
	}
	date, err := http.ParseTime(response.Header.Get("Date"))
	if response.StatusCode >= http.StatusInternalServerError {
		return 0, 0, errors.New("it answers " + response.Status)
	} else if err != nil {
		return 0, 0, errors.New("its answer has no Date header, from which the fleet takes its time")
	}
	return time.Until(date), date.Add(time.Second).Sub(sent), nil
}

func (b *bucket) endpoint() *url.URL { return b.s3.Client().EndpointURL() }

func (b *bucket) address(ctx context.Context, silent error, n *checkup.Notes) error {
	region, err := b.s3.Client().GetBucketLocation(ctx, b.Store.Bucket) // the one that is used, with no request
	if err != nil {
		n.Add(checkup.Failed, fmt.Sprintf("the bucket %q: %v", b.Store.Bucket, err), "Correct store.bucket.")
		return nil
	}
	seen := fmt.Sprintf("requests go to %s, signed for the region %s", b.endpoint().JoinPath(b.Store.Bucket), region)
	if silent != nil {
		n.Add(b.trouble, fmt.Sprintf("%s: %v", seen, silent), "Correct store.endpoint, or open the way to it from this machine.")
	}
	if given := b.Store.Region; given != "" && given != region {
		n.Add(checkup.Warning, fmt.Sprintf("%s, which the endpoint names, and not for %s", seen, given), "Correct store.region or store.endpoint.")
	}
	n.Well("%s", seen)
	return nil
}

func (b *bucket) local() bool { return b.Order.Config.Kind == "local" }

func (b *bucket) tls(_ context.Context, n *checkup.Notes) error {
	if b.chain == nil {
		if n.Well("the store has no TLS"); !b.local() {
			n.Add(checkup.Warning, "the store has no TLS, so anybody on the way can read and change results", "Use an https endpoint.")
		}
		return nil
	}
	verify := func(roots *x509.CertPool) error {
		roots.AppendCertsFromPEM([]byte(b.Store.CAPEM))
		options := x509.VerifyOptions{DNSName: b.endpoint().Hostname(), Roots: roots, Intermediates: x509.NewCertPool()}
		for _, c := range b.chain[1:] {
			options.Intermediates.AddCert(c)
		}
		options.CurrentTime = time.Now().Add(b.ahead) // a guest goes by the store's time
		_, err := b.chain[0].Verify(options)
		return err
	}
	const fix = "Put the certificate of its CA in store.ca_pem, have it send its intermediates, and use a name that it covers."
	ours, _ := x509.SystemCertPool()
	if err := verify(cmp.Or(ours, x509.NewCertPool())); err != nil {
		n.Add(b.trouble, "its certificate is refused: "+err.Error(), fix)
	} else if !b.local() && verify(publicRoots()) != nil { // a local guest leaves TLS to this machine
		n.Add(checkup.Warning, fmt.Sprintf("only this machine trusts its CA, %q, so guests will refuse it unless their image has that too", b.chain[len(b.chain)-1].Issuer), fix)
	}
	n.Well("guests can verify its certificate, which is good until %s", b.chain[0].NotAfter.Format(time.DateOnly))
	return nil
}

// publicRoots are Mozilla's, from which the image's ca-certificates is made.
func publicRoots() *x509.CertPool {
	roots := x509.NewCertPool()
	for root := range bundle.Roots() {
		if c, err := x509.ParseCertificate(root.Certificate); err == nil {
			roots.AddCert(c)
		}
	}
	return roots
}

// clock asks for a whole second, in which servers that disagree contradict each other. A slow answer proves nothing.
func (b *bucket) clock(ctx context.Context, n *checkup.Notes) error {
	const connections, slack = 20, 50 * time.Millisecond
	var lows, highs []time.Duration
	for range connections {
		next := time.Now().Add(time.Second / connections)
		low, high, err := b.ask(ctx)
		if err = cmp.Or(err, store.Sleep(ctx, time.Until(next))); err != nil {
			return err
		}
		lows, highs = append(lows, low), append(highs, high)
	}
	low, high := slices.Max(lows), slices.Min(highs)
	if n.Well("its Date agrees over %d connections", connections); low-high > slack {
		n.Add(checkup.Warning, fmt.Sprintf("its Date differs by at least %s between connections, and so will the VMs' starts", (low-high).Round(10*time.Millisecond)),
			"Put its servers on NTP, or name one of them.")
	}
	noteOffset(n, "the store", (low+high)/2)
	return nil
}

func (b *bucket) write(ctx context.Context, n *checkup.Notes) error {
	if err := patient.Do(ctx, func() error {
		sent := []byte("hcilab wrote this to check the store: " + rand.Text() + "\n")
		if err := b.s3.Put(ctx, ProbeKey, sent); err != nil {
			return err
		}
		if got, err := b.s3.Get(ctx, ProbeKey); err != nil || !bytes.Equal(got, sent) {
			return cmp.Or(err, errors.New(ProbeKey+" reads back as something else than was written, as from a cache"))
		}
		_, err := b.s3.List(ctx, record.RunFolder("doctor"))
		return err
	}); err != nil {
		n.Add(b.trouble, err.Error(), "The key must put, get and list under runs/, with no cache before the store; docs/security.md has a policy.")
	}
	n.Well("an object that is written reads back, and the bucket can be listed")
	return nil
}

func (b *bucket) missing(ctx context.Context, n *checkup.Notes) error {
	err := patient.Do(ctx, func() error {
		_, err := b.s3.Get(ctx, record.RunFolder("doctor-"+rand.Text())+record.PlanKey)
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		return cmp.Or(err, errors.New("it gives an object that was never written"))
	})
	if err == nil {
		n.Well("a key that does not exist gives NoSuchKey")
		return nil
	}
	// If one that exists fails too, this is not what is wrong.
	if _, unread := b.s3.Get(ctx, ProbeKey); unread != nil {
		n.Add(checkup.Unknown, "no object can be read", "Mend store-write first.")
	} else {
		n.Add(b.trouble, "a key that does not exist does not give NoSuchKey: "+err.Error(), "Allow s3:ListBucket on the whole bucket, with no prefix condition.")
	}
	return nil
}

// route is sure only of an address that is loopback on any machine, and of a cluster that is elsewhere.
func (b *bucket) route(ctx context.Context, manager string, n *checkup.Notes) error {
	if b.local() {
		n.Well("local guests reach it through this machine")
		return nil
	}
	host, input := b.endpoint().Hostname(), "store.endpoint"
	if proxy, err := url.Parse(b.Store.Proxy); err == nil && proxy.Host != "" {
		host, input = proxy.Hostname(), "store.proxy"
	}
	onlyHere := func(a netip.Addr) bool { return a.IsLoopback() || a.IsUnspecified() }
	literally := func(host string) bool {
		address, _ := netip.ParseAddr(host)
		return onlyHere(address) || strings.EqualFold(host, "localhost")
	}
	fix := "Give " + input + " an address that the VMs can reach."
	if b.BuiltIn {
		fix = "Give the built-in store an address of this machine that the VMs can reach; see docs/store.md."
	}
	if literally(host) {
		n.Add(checkup.FailedIf(!literally(manager) && !b.BuiltIn), host+" is loopback, which in a guest is the guest itself", fix)
		return nil
	}
	found, err := (*platform.AddressBook)(nil).Lookup(ctx, host)
	if slices.ContainsFunc(found, onlyHere) {
		n.Add(checkup.Warning, host+" is loopback on this machine, and the guests' DNS may not know it", fix)
	}
	n.Well("%s is not loopback; only `hcilab doctor --canary` proves that guests reach it", host)
	return err
}
