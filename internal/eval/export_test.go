package eval

var SubmittingSite = submittingSite
