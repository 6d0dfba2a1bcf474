package fakeprism

import (
	"encoding/json"
	"net/http"

	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/config"
)

// A VM of the v3 API is put into v4's terms, and so meets the same checks. Unlike v4, v3 shows its user-data again.

type referenceV3 struct{ UUID string }

type specV3 struct {
	Name      string
	Cluster   referenceV3 `json:"cluster_reference"`
	Resources struct {
		Power   string `json:"power_state"`
		Sockets int    `json:"num_sockets"`
		Cores   int    `json:"num_vcpus_per_socket"`
		MiB     int64  `json:"memory_size_mib"`
		Disks   []struct {
			Bytes  int64        `json:"disk_size_bytes"`
			Image  *referenceV3 `json:"data_source_reference"`
			Device struct {
				Address struct {
					Bus   string `json:"adapter_type"`
					Index int    `json:"device_index"`
				} `json:"disk_address"`
			} `json:"device_properties"`
			Storage struct {
				Container referenceV3 `json:"storage_container_reference"`
			} `json:"storage_config"`
		} `json:"disk_list"`
		NICs []struct {
			Connected bool                  `json:"is_connected"`
			Subnet    referenceV3           `json:"subnet_reference"`
			Addresses []struct{ IP string } `json:"ip_endpoint_list"`
		} `json:"nic_list"`
		Ports []struct {
			Index     int
			Connected bool `json:"is_connected"`
		} `json:"serial_port_list"`
		Guest struct {
			CloudInit struct {
				UserData string `json:"user_data"`
				Metadata string `json:"meta_data"`
			} `json:"cloud_init"`
		} `json:"guest_customization"`
	}
}

func typed(kind string, fields object) object {
	fields["$objectType"] = "vmm.v4.ahv.config." + kind
	return fields
}

func (in specV3) v4() *config.Vm {
	var disks, nics, ports []object
	for _, d := range in.Resources.Disks {
		backing := object{"diskSizeBytes": d.Bytes, "storageContainer": object{"extId": d.Storage.Container.UUID}}
		if d.Image != nil {
			backing = object{"dataSource": object{"reference": typed("ImageReference", object{"imageExtId": d.Image.UUID})}}
		}
		disks = append(disks, object{"diskAddress": object{"busType": d.Device.Address.Bus, "index": d.Device.Address.Index}, "backingInfo": typed("VmDisk", backing)})
	}
	for _, n := range in.Resources.NICs {
		info := object{"subnet": object{"extId": n.Subnet.UUID}}
		for _, address := range n.Addresses {
			info["ipv4Config"] = object{"ipAddress": object{"value": address.IP}}
		}
		nics = append(nics, object{"nicBackingInfo": typed("VirtualEthernetNic", object{"isConnected": n.Connected}), "nicNetworkInfo": typed("VirtualEthernetNicNetworkInfo", info)})
	}
	for _, p := range in.Resources.Ports {
		ports = append(ports, object{"index": p.Index, "isConnected": p.Connected})
	}
	guest := in.Resources.Guest.CloudInit
	return recode[config.Vm](typed("Vm", object{
		"name": in.Name, "cluster": object{"extId": in.Cluster.UUID}, "disks": disks, "nics": nics, "serialPorts": ports,
		"numSockets": in.Resources.Sockets, "numCoresPerSocket": in.Resources.Cores, "memorySizeBytes": in.Resources.MiB << 20,
		"guestCustomization": object{"config": typed("CloudInit", object{"metadata": guest.Metadata, "cloudInitScript": typed("Userdata", object{"value": guest.UserData})})},
	}))
}

func (s *Server) createVMV3(r *http.Request) (reply, error) {
	var intent struct{ Spec object }
	if err := json.NewDecoder(r.Body).Decode(&intent); err != nil {
		return reply{}, invalid("%v", err)
	}
	spec := recode[specV3](intent.Spec)
	if spec.Resources.Power != "ON" {
		return reply{}, invalid("the simulator takes only a VM that is on")
	}
	v, err := s.newVM(spec.v4())
	if err != nil {
		return reply{}, err
	}
	v.intent = intent.Spec
	return acceptedV3(v, s.queue(CreateVM, entity{relVM, *v.ExtId, *v.Name}, func() error {
		h, err := s.place(v)
		if err == nil {
			err = s.createDevices(v)
		}
		if err == nil {
			s.vms = append(s.vms, v)
			v.runOn(h)
			s.learnAddresses(v)
		}
		return err
	})), nil
}

func vmV3(v *vm, status object) object {
	return object{"api_version": "3.1", "metadata": object{"kind": "vm", "uuid": *v.ExtId, "spec_version": 0}, "status": status}
}

func acceptedV3(v *vm, task string) reply {
	status := object{"state": "PENDING", "name": *v.Name, "resources": object{}, "execution_context": object{"task_uuid": task}}
	return reply{status: http.StatusAccepted, body: vmV3(v, status)}
}

func (s *Server) getVMV3(r *http.Request) (reply, error) {
	v, err := byID(s.vms, "VM", r.PathValue("id"))
	if err != nil {
		return reply{}, err
	}
	device := func(kind, bus string, index int) object {
		return object{"device_type": kind, "disk_address": object{"adapter_type": bus, "device_index": index}}
	}
	v.stirDisks()
	disks := []object{{"uuid": *v.CdRoms[0].ExtId, "device_properties": device("CDROM", "IDE", *v.CdRoms[0].DiskAddress.Index)}}
	for _, d := range v.Disks {
		backing := d.GetBackingInfo().(config.VmDisk)
		disks = append(disks, object{
			"uuid": *d.ExtId, "disk_size_bytes": *backing.DiskSizeBytes, "device_properties": device("DISK", "SCSI", *d.DiskAddress.Index),
			"storage_config": object{"storage_container_reference": object{"kind": "storage_container", "uuid": *backing.StorageContainer.ExtId}},
		})
	}
	spec, status := *recode[object](v.intent), *recode[object](v.intent)
	spec["resources"].(object)["disk_list"] = disks
	status["state"] = "COMPLETE"
	now := status["resources"].(object)
	now["disk_list"], now["power_state"], now["vnuma_config"] = disks, v.PowerState.GetName(), object{"num_vnuma_nodes": 0}
	now["power_state_mechanism"] = object{"mechanism": "HARD", "guest_transition_config": object{}}
	if v.on != nil {
		now["host_reference"] = object{"kind": "host", "uuid": *v.on.ExtId}
	}
	for i, nic := range v.Nics {
		for _, learned := range value(nic.NetworkInfo.Ipv4Info).LearnedIpAddresses {
			now["nic_list"].([]any)[i].(object)["ip_endpoint_list"] = []object{{"ip": *learned.Value, "type": "LEARNED"}}
		}
	}
	body := vmV3(v, status)
	body["spec"] = spec
	return reply{status: http.StatusOK, body: body}, nil
}

func (s *Server) deleteVMV3(r *http.Request) (reply, error) {
	v, err := byID(s.vms, "VM", r.PathValue("id"))
	if err != nil {
		return reply{}, err
	}
	return acceptedV3(v, s.queue(DeleteVM, entity{relVM, *v.ExtId, *v.Name}, func() error {
		s.vms = without(s.vms, v)
		return nil
	})), nil
}
