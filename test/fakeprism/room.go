package fakeprism

import (
	"net/http"
	"slices"

	clusterconfig "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/config"
)

// PoolSize is the physical size of the one pool from which a cluster's containers draw.
const PoolSize int64 = 100 << 40

// Fill leaves only so many physical bytes of every pool for VMs' disks.
func (s *Server) Fill(free int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.filled = PoolSize - free
}

// MoveDisks puts all of a VM's disks in a container, behind Terraform's back.
func (s *Server) MoveDisks(id, container string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v, err := byID(s.vms, "VM", id)
	must(err)
	to := slices.IndexFunc(s.containers, func(c *clusterconfig.StorageContainer) bool {
		return *c.Name == container && *c.ClusterExtId == *v.Cluster.ExtId
	})
	for _, disk := range v.Disks {
		disk.GetBackingInfo().(config.VmDisk).StorageContainer.ExtId = s.containers[to].ContainerExtId
	}
}

func (s *Server) container(id string) (*clusterconfig.StorageContainer, error) {
	for _, c := range s.containers {
		if *c.ContainerExtId == id {
			return c, nil
		}
	}
	return nil, refuse(http.StatusNotFound, "there is no such container")
}

func (s *Server) getContainer(r *http.Request) (reply, error) {
	c, err := s.container(r.PathValue("id"))
	return found(c, etag(r.PathValue("id"), 0)), err
}

// space gives the physical bytes that a container holds, and those free in its pool. Data disks count as written.
func (s *Server) space(of *clusterconfig.StorageContainer) (used, free int64) {
	free = PoolSize - s.filled
	for _, v := range s.vms {
		for _, disk := range v.Disks {
			backing := disk.GetBackingInfo().(config.VmDisk)
			c, err := s.container(*backing.StorageContainer.ExtId)
			must(err)
			if backing.DataSource != nil || *c.ClusterExtId != *of.ClusterExtId {
				continue
			}
			bytes := *backing.DiskSizeBytes * int64(*c.ReplicationFactor)
			if free -= bytes; c == of {
				used += bytes
			}
		}
	}
	return used, max(0, free)
}

// countVMs brings each cluster's count up to date.
func (s *Server) countVMs() {
	for _, c := range s.clusters {
		c.VmCount = new(int64(0))
		for _, v := range s.vms {
			if *v.Cluster.ExtId == *c.ExtId {
				*c.VmCount++
			}
		}
	}
}
