package fakeprism

import (
	"cmp"
	"net/http"
	"strings"

	clusterconfig "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
)

// release is a Prism Central's version, and that of the newest v4 API that it has. The zero value is 7.5.
type release struct{ version, api string }

// Downgrade makes this an older Prism Central, such as 2024.3 with v4.0 or 7.3 with v4.1.
func (s *Server) Downgrade(version, api string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.release = release{version, api}
	s.clusters[0].Config.BuildInfo.Version = &version
}

func (s *Server) apiVersion(*http.Request) (reply, error) {
	return found(cmp.Or(s.release.api, "v4.2"), ""), nil
}

// lacks says whether the gateway knows no such path.
func (r release) lacks(request *http.Request) bool {
	return r.api != "" && strings.Contains(request.URL.Path, "/v4.2/")
}

func unknownPath(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusNotFound)
	_, _ = w.Write([]byte(`{"message": "The requested URL was not found on the server."}`)) // a client that left needs no answer
}

// listClustersV3 is where every Prism Central tells its version.
func (s *Server) listClustersV3(*http.Request) (reply, error) {
	var entities []object
	for _, c := range s.clusters {
		function, version := c.Config.ClusterFunction[0], *c.Config.BuildInfo.Version
		build := version
		if function == clusterconfig.CLUSTERFUNCTIONREF_PRISM_CENTRAL {
			build = "pc"
		}
		entities = append(entities, object{
			"metadata": object{"kind": "cluster", "uuid": *c.ExtId},
			"status": object{"name": *c.Name, "state": "COMPLETE", "resources": object{"network": object{}, "config": object{
				"service_list": []string{function.GetName()},
				"software_map": object{"NOS": object{"software_type": "NOS", "status": "INSTALLED", "version": version}},
				"build":        object{"build_type": "release", "version": build, "full_version": "el8.5-release-" + version, "commit_id": "0", "short_commit_id": "0"},
			}}},
		})
	}
	return reply{status: http.StatusOK, body: object{"api_version": "3.1", "metadata": object{"kind": "cluster", "total_matches": len(entities)}, "entities": entities}}, nil
}
