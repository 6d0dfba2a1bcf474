package fakeprism

import (
	"net/http"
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
	switch t.polls++; t.polls {
	case 1:
		return t, prismconfig.TASKSTATUS_RUNNING, nil
	case 2:
		if t.err = s.faults.failure(t.operation, t.entity.name); t.err == nil {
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
	view := prismconfig.NewTask()
	view.ExtId, view.Operation, view.Status = new(r.PathValue("id")), new(string(t.operation)), &status
	switch status {
	case prismconfig.TASKSTATUS_SUCCEEDED:
		affected := prismconfig.NewEntityReference()
		affected.Rel, affected.ExtId, affected.Name = &t.entity.rel, &t.entity.id, &t.entity.name
		view.EntitiesAffected, view.ProgressPercentage = []prismconfig.EntityReference{*affected}, new(100)
	case prismconfig.TASKSTATUS_FAILED:
		message := prismerror.NewAppMessage()
		message.Message = new(t.err.Error())
		view.ErrorMessages = []prismerror.AppMessage{*message}
	}
	return found(view, ""), nil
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
