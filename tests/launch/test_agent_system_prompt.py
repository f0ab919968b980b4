from hermes_bwrap.launch.agent_system_prompt import text
from hermes_bwrap.permissions.files.survey import take_survey
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.profile.model import Agent, App, Profile, Projects


def test_the_agent_is_told_of_its_projects(home):
    (site := home / "site").mkdir()
    profile = Profile("p", App(exchange=False), Agent(), projects=Projects((site,)))
    assert f"you can change {site}," in text(Grantee(profile, "agent", survey=take_survey(profile)))
