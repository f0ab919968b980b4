"""The hosts that the agent may reach with no rule of the user's: model providers and their logins.

The list follows the agent's own provider registry. Left out are hosts that also take uploads or serve other
people's content, such as github.com (Copilot's login) and the whole of amazonaws.com (Bedrock).
"""

_NOUS_TOOLS = ("firecrawl", "fal-queue", "openai-audio", "browser-use", "modal", "krea", "tool")

PROVIDER_HOSTS = (
    *("inference-api.nousresearch.com", "portal.nousresearch.com", "welcome-api.nousresearch.com"),
    *(f"{tool}-gateway.nousresearch.com" for tool in _NOUS_TOOLS),
    *("openrouter.ai", "models.dev"),
    *("api.openai.com", "auth.openai.com", "chatgpt.com"),
    *("api.anthropic.com", "console.anthropic.com", "platform.claude.com"),
    "generativelanguage.googleapis.com",
    *("api.x.ai", "auth.x.ai"),
    *("api.kimi.com", "api.moonshot.ai", "api.moonshot.cn"),
    *("api.minimax.io", "api.minimaxi.com"),
    *("chat.qwen.ai", "portal.qwen.ai", "dashscope-intl.aliyuncs.com", "coding-intl.dashscope.aliyuncs.com"),
    *("api.stepfun.ai", "api.stepfun.com"),
    *("api.arcee.ai", "api.deepinfra.com", "api.deepseek.com", "api.fireworks.ai", "api.githubcopilot.com"),
    *("api.gmi-serving.com", "api.kilo.ai", "api.novita.ai", "api.upstage.ai", "api.xiaomimimo.com", "api.z.ai"),
    *("integrate.api.nvidia.com", "ollama.com", "opencode.ai", "router.huggingface.co", "tokenhub.tencentmaas.com"),
    *("ai-gateway.vercel.sh", "api.actual.inc", "api.commandcode.ai", "api.meta.ai", "open.bigmodel.cn"),
    *("api.lkeap.cloud.tencent.com", "api.tokenfactory.nebius.com"),
    *("mcp.exa.ai", "search.parallel.ai"),  # its web search where there is no key
)

# Those that take no model requests. They stay open when a held key closes the other providers.
GENERAL_HOSTS = ("models.dev", "mcp.exa.ai", "search.parallel.ai")

# It calls these by itself, for its list of models, updates and usage reports. Nobody is asked about them.
BACKGROUND_HOSTS = (
    *("hermes-agent.nousresearch.com", "raw.githubusercontent.com"),
    *("hermes-assets.nousresearch.com", "telemetry.nousresearch.com"),
)

# It installs optional extras from here in the middle of a turn, which must not wait.
EXTRAS_PRESET = "@pypi"
