// Package vcsim runs govmomi's vCenter simulator, with the overrides that the
// unmodified Terraform provider needs.
//
// It runs no guests. It refuses a migration that a mandatory rule bars, and its DRS acts only at power-on.
package vcsim

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/url"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi"
	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	_ "github.com/vmware/govmomi/vapi/simulator" // tags and content libraries
)

// Names in the inventory.
const (
	Datacenter = "DC0"
	Cluster    = "DC0_C0"
	Network    = "DC0_DVPG0"
	Datastore  = "LocalDS_0"
	// OtherDatastore is as usable as Datastore. OtherHost is in no cluster.
	OtherDatastore = "LocalDS_1"
	OtherHost      = "DC0_H0"
	// Template has one thin disk of TemplateGiB on a paravirtual controller.
	Template    = "golden"
	TemplateGiB = 8
)

// Server is a vCenter on loopback with one cluster.
type Server struct {
	// Env points the provider at the server.
	Env map[string]string
	// Hosts are the cluster's.
	Hosts  []string
	Client *govmomi.Client
	Finder *find.Finder

	registry *simulator.Registry

	mu       sync.Mutex
	filters  map[types.ManagedObjectReference]filter
	serial   int
	state    State
	failures map[failure]bool
	clones   map[string]types.VirtualMachineCloneSpec
	policies map[string]string
	thinOnly map[string]bool
	calls    map[string]bool
	// lost holds the tasks of which no waiter hears.
	lost      map[types.ManagedObjectReference]bool
	automated bool
}

// starting serializes Start, because the simulator builds its inventory from package-level values.
var starting sync.Mutex

// Start serves a cluster of this many hosts until the test ends.
func Start(t testing.TB, hosts int) *Server {
	t.Helper()
	starting.Lock()
	defer starting.Unlock()

	model := simulator.VPX()
	model.ClusterHost, model.Datastore, model.Machine = hosts, 2, 0
	require.NoError(t, model.Create())
	t.Cleanup(model.Remove)

	s := &Server{
		registry: model.Map(),
		filters:  map[types.ManagedObjectReference]filter{},
		failures: map[failure]bool{},
		clones:   map[string]types.VirtualMachineCloneSpec{},
		policies: map[string]string{},
		thinOnly: map[string]bool{},
		calls:    map[string]bool{},
		lost:     map[types.ManagedObjectReference]bool{},
	}
	s.SetFree(Datastore, ampleBytes)
	s.SetFree(OtherDatastore, ampleBytes)
	for _, entity := range model.Map().All("HostSystem") {
		h := entity.(*simulator.HostSystem)
		h.ConfigManager.DateTimeSystem = &types.ManagedObjectReference{Type: clockType, Value: h.Name}
		s.equip(h)
	}
	model.Map().Handler = s.intercept
	s.noting(model.Map())
	model.Service.TLS = new(tls.Config)
	model.Service.RegisterEndpoints = true
	model.Service.Listen = &url.URL{Host: "127.0.0.1:0", User: url.UserPassword("tester", "vcsim-password")}
	model.Service.RegisterSDK(s.noting(s.policyService()))
	model.Service.RegisterSDK(s.noting(s.vsanService()))
	server := model.Service.NewServer()
	checkUploads(model.Service.ServeMux)
	// Server.Close waits for every request, and a wait for updates may never end.
	t.Cleanup(func() { _ = server.Config.Close() })

	s.Env = map[string]string{
		"VSPHERE_SERVER":               server.URL.Host,
		"VSPHERE_USER":                 "tester",
		"VSPHERE_PASSWORD":             "vcsim-password",
		"VSPHERE_ALLOW_UNVERIFIED_SSL": "true",
		"VSPHERE_PERSIST_SESSION":      "false",
	}
	for i := range hosts {
		s.Hosts = append(s.Hosts, fmt.Sprintf("%s_H%d", Cluster, i))
	}

	s.Client = Connect(t, server.URL, true)
	s.Finder = find.NewFinder(s.Client.Client)
	datacenter, err := s.Finder.Datacenter(context.Background(), Datacenter)
	require.NoError(t, err)
	s.Finder.SetDatacenter(datacenter)
	s.AddTemplate(t, s.Folder(t, ""), Template, 1)
	return s
}

// Connect logs a test in to a vCenter, as the user in the address.
func Connect(t testing.TB, address *url.URL, insecure bool) *govmomi.Client {
	t.Helper()
	anonymous := *address
	anonymous.User = nil
	client, err := govmomi.NewClient(t.Context(), &anonymous, insecure)
	require.NoError(t, err)
	client.UserAgent = TestAgent
	require.NoError(t, client.Login(t.Context(), address.User))
	return client
}

// Restart makes vCenter forget every session but the Server's own.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	var manager mo.SessionManager
	require.NoError(t, s.Client.RetrieveOne(t.Context(), *s.Client.ServiceContent.SessionManager, nil, &manager))
	for _, session := range manager.SessionList {
		if session.Key != manager.CurrentSession.Key {
			require.NoError(t, s.Client.SessionManager.TerminateSession(t.Context(), []string{session.Key}))
		}
	}
}

// Folder makes a VM folder at the top level, or gives the top level itself for "".
func (s *Server) Folder(t testing.TB, name string) *object.Folder {
	t.Helper()
	folder, err := s.Finder.Folder(context.Background(), "/"+Datacenter+"/vm")
	require.NoError(t, err)
	if name != "" {
		folder, err = folder.CreateFolder(context.Background(), name)
		require.NoError(t, err)
	}
	return folder
}

// AddTemplate makes a template with this many disks.
func (s *Server) AddTemplate(t testing.TB, folder *object.Folder, name string, disks int) *object.VirtualMachine {
	t.Helper()
	vm := s.addVM(t, folder, name, s.Hosts[0], disks)
	require.NoError(t, vm.MarkAsTemplate(t.Context()))
	return vm
}

// AddVM starts a VM with this many disks, the boot disk included, all under Policy.
func (s *Server) AddVM(t testing.TB, name, host string, disks int) *object.VirtualMachine {
	t.Helper()
	vm := s.addVM(t, s.Folder(t, ""), name, host, disks)
	devices, err := vm.Device(t.Context())
	require.NoError(t, err)
	s.mu.Lock()
	for _, disk := range devices.SelectByType((*types.VirtualDisk)(nil)) {
		s.policies[diskAddress(vm.Reference().Value, disk.(*types.VirtualDisk))] = policyID
	}
	s.mu.Unlock()
	task, err := vm.PowerOn(t.Context())
	require.NoError(t, err)
	require.NoError(t, task.Wait(t.Context()))
	return vm
}

func (s *Server) addVM(t testing.TB, folder *object.Folder, name, hostName string, disks int) *object.VirtualMachine {
	t.Helper()
	ctx := t.Context()
	host, err := s.Finder.HostSystem(ctx, hostName)
	require.NoError(t, err)
	pool, err := s.Finder.ResourcePool(ctx, Cluster+"/Resources")
	require.NoError(t, err)
	datastore, err := s.Finder.Datastore(ctx, Datastore)
	require.NoError(t, err)

	var devices object.VirtualDeviceList
	controller, err := devices.CreateSCSIController("pvscsi")
	require.NoError(t, err)
	devices = append(devices, controller)
	for range disks {
		disk := devices.CreateDisk(controller.(types.BaseVirtualController), datastore.Reference(), "")
		disk.CapacityInKB = TemplateGiB << 20
		devices = append(devices, disk)
	}
	changes, err := devices.ConfigSpec(types.VirtualDeviceConfigSpecOperationAdd)
	require.NoError(t, err)

	task, err := folder.CreateVM(ctx, types.VirtualMachineConfigSpec{
		Name:         name,
		GuestId:      string(types.VirtualMachineGuestOsIdentifierOtherLinux64Guest),
		Files:        &types.VirtualMachineFileInfo{VmPathName: datastore.Path("")},
		DeviceChange: changes,
	}, pool, host)
	require.NoError(t, err)
	result, err := task.WaitForResult(ctx)
	require.NoError(t, err)
	return object.NewVirtualMachine(s.Client.Client, result.Result.(types.ManagedObjectReference))
}
