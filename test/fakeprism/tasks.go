package fakeprism

import (
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
	prismconfig "github.com/nutanix/ntnx-api-golang-clients/prism-go-client/v4/models/prism/v4/config"
	prismerror "github.com/nutanix/ntnx-api-golang-clients/prism-go-client/v4/models/prism/v4/error"
	vmmtask "github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/prism/v4/config"
)

// Operation is a kind of task.
type Operation string

// The tasks that the server runs.
const (
	CreateVM     Operation = "CreateVm"
	PowerOn      Operation = "PowerOnVm"
	DeleteVM     Operation = "DeleteVm"
	CreateImage  Operation = "CreateImage"
	UploadImage  Operation = "UploadImage"
	DeleteImage  Operation = "DeleteImage"
	CreatePolicy Operation = "CreatePolicy"
	DeletePolicy Operation = "DeletePolicy"
	ChangeVM     Operation = "ChangeVm"
	MigrateVM    Operation = "MigrateVm"
	Maintenance  Operation = "HostMaintenance"
	Protect      Operation = "RecoveryPoint"
	UpdateHost   Operation = "UpdateHost"
)

// taskService begins a task's id in the v4 API.
const taskService = "ZXJnb24=:"

var errStale = errors.New("the VM has changed since it was read")

type entity struct{ rel, id, name string }

type task struct {
	operation Operation
	entity    entity
	work      func() error
	polls     int
	err       error
}

func (s *Server) queue(operation Operation, e entity, work func() error) string {
	id := uuid.NewString()
	s.tasks[id] = &task{operation: operation, entity: e, work: work}
	return id
}

// accept queues a task and answers as the v4 API does.
func (s *Server) accept(operation Operation, e entity, work func() error) (reply, error) {
	reference := vmmtask.NewTaskReference()
	reference.ExtId = new(taskService + s.queue(operation, e, work))
	return reply{status: http.StatusAccepted, body: envelope(reference)}, nil
}

// poll moves a task on: it is running when first seen, and does its work when seen again.
func (s *Server) poll(id string) (*task, prismconfig.TaskStatus, error) {
	t := s.tasks[id]
	if t == nil {
		return nil, 0, refuse(http.StatusNotFound, "no task has the id %q", id)
	}
	if t.polls < 2 && t.operation == s.faults.held {
		return t, prismconfig.TASKSTATUS_RUNNING, nil
	}
	switch t.polls++; t.polls {
	case 1:
		return t, prismconfig.TASKSTATUS_RUNNING, nil
	case 2:
		if v, err := byID(s.vms, "VM", t.entity.id); err == nil && s.faults.restless > 0 {
			s.faults.restless--
			v.version++
			t.err = errStale
		} else if t.err = s.faults.failure(t.operation, t.entity.name); t.err == nil {
			t.err = t.work()
		}
	}
	status := prismconfig.TASKSTATUS_SUCCEEDED
	if t.err != nil {
		status = prismconfig.TASKSTATUS_FAILED
	}
	return t, status, nil
}

func (s *Server) getTask(r *http.Request) (reply, error) {
	t, status, err := s.poll(strings.TrimPrefix(r.PathValue("id"), taskService))
	if err != nil {
		return reply{}, err
	}
	return found(t.view(r.PathValue("id"), status), ""), nil
}

func (t *task) view(id string, status prismconfig.TaskStatus) *prismconfig.Task {
	view := prismconfig.NewTask()
	view.ExtId, view.Operation, view.Status = &id, new(string(t.operation)), &status
	if status == prismconfig.TASKSTATUS_SUCCEEDED || t.operation == Maintenance {
		affected := prismconfig.NewEntityReference()
		affected.Rel, affected.ExtId, affected.Name = &t.entity.rel, &t.entity.id, &t.entity.name
		view.EntitiesAffected = []prismconfig.EntityReference{*affected}
	}
	switch status {
	case prismconfig.TASKSTATUS_SUCCEEDED:
		view.ProgressPercentage = new(100)
	case prismconfig.TASKSTATUS_FAILED:
		message := prismerror.NewAppMessage()
		message.Message = new(t.err.Error())
		if errors.Is(t.err, errStale) {
			message.Code, message.ErrorGroup = new("VMM-30303"), new("VM_ETAG_MISMATCH")
		}
		view.ErrorMessages = []prismerror.AppMessage{*message}
	}
	return view
}

var byStatus = regexp.MustCompile(`^(status eq Prism\.Config\.TaskStatus'(QUEUED|RUNNING|CANCELING)'( or |$))+$`)

// listTasks moves none on.
func (s *Server) listTasks(r *http.Request) (reply, error) {
	query := r.URL.Query()
	filter := query.Get("$filter")
	if !byStatus.MatchString(filter) {
		return reply{}, invalid("the simulator lists only unfinished tasks, by their status")
	}
	var views []*prismconfig.Task
	for _, id := range slices.Sorted(maps.Keys(s.tasks)) {
		if t := s.tasks[id]; t.polls < 2 && strings.Contains(filter, "RUNNING") {
			views = append(views, t.view(taskService+id, prismconfig.TASKSTATUS_RUNNING))
		}
	}
	query.Del("$filter")
	r = r.Clone(r.Context())
	r.URL.RawQuery = query.Encode()
	return list(r, views)
}

// Unfinished counts the tasks of a kind that have yet to do their work.
func (s *Server) Unfinished(operation Operation) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tasks {
		if t.operation == operation && t.polls < 2 {
			count++
		}
	}
	return count
}

func (s *Server) getTaskV3(r *http.Request) (reply, error) {
	t, status, err := s.poll(r.PathValue("id"))
	if err != nil {
		return reply{}, err
	}
	view := object{"uuid": r.PathValue("id"), "status": status.GetName()}
	if t.err != nil {
		view["error_detail"] = t.err.Error()
	}
	return reply{status: http.StatusOK, body: view}, nil
}
