"""Each provider's names, variables and hosts, as the agent's own registry has them."""

from hermes_bwrap.agents.hermes.providers import PROVIDER_HOSTS
from hermes_bwrap.agents.secrets import Provider


def _provider(names: str, variables: str, hosts: str, prefix: str = "", login_hosts: str = "") -> Provider:
    return Provider(
        tuple(names.split()), tuple(variables.split()), tuple(hosts.split()), prefix, tuple(login_hosts.split())
    )


_NOUS = " ".join(host for host in PROVIDER_HOSTS if host.endswith(".nousresearch.com"))
_CLAUDE = "console.anthropic.com platform.claude.com"

PROVIDERS = (
    _provider("openrouter", "OPENROUTER_API_KEY", "openrouter.ai", "sk-or-v1-"),
    _provider("openai-api openai", "OPENAI_API_KEY", "api.openai.com", "sk-"),
    _provider("openai-codex", "", "chatgpt.com", "", "auth.openai.com"),
    _provider("anthropic", "ANTHROPIC_API_KEY", "api.anthropic.com", "sk-ant-api03-", _CLAUDE),
    _provider("anthropic", "ANTHROPIC_TOKEN CLAUDE_CODE_OAUTH_TOKEN", "api.anthropic.com"),
    _provider("nous", "NOUS_API_KEY", "inference-api.nousresearch.com", "", _NOUS),
    _provider("gemini", "GOOGLE_API_KEY GEMINI_API_KEY", "generativelanguage.googleapis.com", "AIza"),
    _provider("xai xai-oauth", "XAI_API_KEY", "api.x.ai", "xai-", "auth.x.ai"),
    _provider("zai", "GLM_API_KEY ZAI_API_KEY Z_AI_API_KEY", "api.z.ai open.bigmodel.cn"),
    _provider("kimi-coding", "KIMI_API_KEY KIMI_CODING_API_KEY", "api.moonshot.ai api.kimi.com"),
    _provider("kimi-coding-cn", "KIMI_CN_API_KEY", "api.moonshot.cn"),
    _provider("minimax minimax-oauth", "MINIMAX_API_KEY", "api.minimax.io", "", "api.minimaxi.com"),
    _provider("minimax-cn", "MINIMAX_CN_API_KEY", "api.minimaxi.com"),
    _provider("qwen-oauth", "QWEN_API_KEY", "portal.qwen.ai", "", "chat.qwen.ai"),
    _provider("alibaba", "DASHSCOPE_API_KEY", "dashscope-intl.aliyuncs.com coding-intl.dashscope.aliyuncs.com"),
    _provider("alibaba-coding-plan", "ALIBABA_CODING_PLAN_API_KEY", "coding-intl.dashscope.aliyuncs.com"),
    _provider("stepfun", "STEPFUN_API_KEY", "api.stepfun.ai api.stepfun.com"),
    _provider("copilot", "", "api.githubcopilot.com"),  # its token is exchanged for another, which the agent keeps
    _provider("actual", "ACTUAL_API_KEY", "api.actual.inc"),
    _provider("ai-gateway", "AI_GATEWAY_API_KEY", "ai-gateway.vercel.sh"),
    _provider("arcee", "ARCEEAI_API_KEY", "api.arcee.ai"),
    _provider("commandcode commandcode-anthropic", "COMMANDCODE_API_KEY", "api.commandcode.ai"),
    _provider("deepinfra", "DEEPINFRA_API_KEY", "api.deepinfra.com"),
    _provider("deepseek", "DEEPSEEK_API_KEY", "api.deepseek.com"),
    _provider("fireworks", "FIREWORKS_API_KEY", "api.fireworks.ai"),
    _provider("gmi", "GMI_API_KEY", "api.gmi-serving.com"),
    _provider("huggingface", "HF_TOKEN", "router.huggingface.co", "hf_"),
    _provider("kilocode", "KILOCODE_API_KEY", "api.kilo.ai"),
    _provider("meta-ai", "META_API_KEY META_MODEL_API_KEY", "api.meta.ai"),  # MODEL_API_KEY could be anybody's
    _provider("novita", "NOVITA_API_KEY", "api.novita.ai"),
    _provider("nvidia", "NVIDIA_API_KEY", "integrate.api.nvidia.com", "nvapi-"),
    _provider("ollama-cloud", "OLLAMA_API_KEY", "ollama.com"),
    _provider("opencode-zen", "OPENCODE_ZEN_API_KEY", "opencode.ai"),
    _provider("opencode-go", "OPENCODE_GO_API_KEY", "opencode.ai"),
    _provider("tencent-tokenhub", "TOKENHUB_API_KEY", "tokenhub.tencentmaas.com"),
    _provider("upstage", "UPSTAGE_API_KEY", "api.upstage.ai"),
    _provider("xiaomi", "XIAOMI_API_KEY", "api.xiaomimimo.com"),
)
BY_VARIABLE = {variable: provider for provider in PROVIDERS for variable in provider.variables}
