"""What the client sends and returns. The fields are those of the API."""

from groundplan.domain.batches.batch import Selection
from groundplan.domain.checks.results import CheckResult
from groundplan.domain.configuration import Configured
from groundplan.domain.costs.cost import Cost, CostSum, ObjectCost
from groundplan.domain.freezes import Weekly
from groundplan.domain.graph.objects import Orphan
from groundplan.domain.identity.principals import Trust
from groundplan.domain.integrations.integration import Check
from groundplan.domain.repositories.repository import Module
from groundplan.domain.resources.changes import Difference
from groundplan.domain.resources.drift import DriftChange
from groundplan.domain.resources.inheritance import Override
from groundplan.domain.resources.settings import (
    DependencyConfig,
    DependencyTag,
    ProviderSetting,
    Reference,
    RunOptions,
    SecretReference,
)
from groundplan.domain.runs.approval_rules import ApprovalChange
from groundplan.domain.runs.plans import Change, PolicyResult
from groundplan.domain.templates.template import EngineSpec, SourceSpec
from groundplan.domain.templates.variables import TemplateReference
from groundplan.domain.templates.watch import WatchSpec
from groundplan.wire.batches import ApprovalResult, BatchView, MemberView, NewBatch, Prospect
from groundplan.wire.blueprints import (
    BlueprintOrder,
    BlueprintSummary,
    BlueprintView,
    InstanceSummary,
    NewBlueprint,
)
from groundplan.wire.checks import CheckChange, CheckView, NewCheck
from groundplan.wire.configuration import Configuration, ConfigurationEntry, DumpedEntry
from groundplan.wire.events import CloudEvent
from groundplan.wire.forecasts import ForecastView, MemberForecast
from groundplan.wire.freezes import FreezeView, NewFreeze
from groundplan.wire.graph import Edge, FoundObject, Graph, Node, ObjectFilter
from groundplan.wire.graph_text import as_text
from groundplan.wire.identity import (
    AuditFilter,
    AuditItem,
    GrantView,
    IssuedToken,
    NewGrant,
    NewPrincipal,
    NewToken,
    Ownerless,
    PlatformSettings,
    PrincipalChange,
    PrincipalView,
    SettingsUpdate,
    SubtreeSettings,
    SubtreeUpdate,
    TokenView,
)
from groundplan.wire.integrations import IntegrationChange, IntegrationView, NewIntegration, RoleTemplate
from groundplan.wire.kubernetes import (
    ClusterView,
    Command,
    CommandResult,
    NamespaceView,
    PodDetails,
    PodView,
    ServiceView,
    WorkloadView,
)
from groundplan.wire.manifests import Adoption, AppliedRow, FileEntry, ManifestRow, RowToApply
from groundplan.wire.moves import MovedResource, MovePreview
from groundplan.wire.notifications import (
    CreatedSubscription,
    DeadLetterView,
    DeliveryView,
    NewSubscription,
    SlackCredentials,
    SlackView,
    SubscriptionView,
)
from groundplan.wire.operations import SigningKeyView
from groundplan.wire.policies import NewPolicy, NewPolicyTest, PolicyChange, PolicyView
from groundplan.wire.promotions import Promotion, SideBySide
from groundplan.wire.referrers import Referrer, ReferrerPage, Severance, Severed
from groundplan.wire.repositories import (
    GitHostChange,
    GitHostView,
    MergeView,
    NewGitHost,
    NewRepository,
    PullRequestView,
    RepositoryChange,
    RepositoryView,
)
from groundplan.wire.resources import (
    Comparison,
    DraftView,
    NewResource,
    ResourceChange,
    ResourceFilter,
    ResourceView,
    RevisionView,
)
from groundplan.wire.runs import NewRun, RunFilter, RunView
from groundplan.wire.state import StateLock, StateVersionView, StateView
from groundplan.wire.storages import NewStorage, StorageChange, StorageView
from groundplan.wire.templates import (
    AffectedResource,
    NewTemplate,
    NewVersion,
    RulesPreview,
    TemplateChange,
    TemplateView,
    VariableRules,
    VersionChange,
    VersionSummary,
    VersionView,
    WatchStatus,
)

__all__ = [
    "Adoption",
    "AffectedResource",
    "AppliedRow",
    "ApprovalChange",
    "ApprovalResult",
    "AuditFilter",
    "AuditItem",
    "BatchView",
    "BlueprintOrder",
    "BlueprintSummary",
    "BlueprintView",
    "Change",
    "Check",
    "CheckChange",
    "CheckResult",
    "CheckView",
    "CloudEvent",
    "ClusterView",
    "Command",
    "CommandResult",
    "Comparison",
    "Configuration",
    "ConfigurationEntry",
    "Configured",
    "Cost",
    "CostSum",
    "CreatedSubscription",
    "DeadLetterView",
    "DeliveryView",
    "DependencyConfig",
    "DependencyTag",
    "Difference",
    "DraftView",
    "DriftChange",
    "DumpedEntry",
    "Edge",
    "EngineSpec",
    "FileEntry",
    "ForecastView",
    "FoundObject",
    "FreezeView",
    "GitHostChange",
    "GitHostView",
    "GrantView",
    "Graph",
    "InstanceSummary",
    "IntegrationChange",
    "IntegrationView",
    "IssuedToken",
    "ManifestRow",
    "MemberForecast",
    "MemberView",
    "MergeView",
    "Module",
    "MovePreview",
    "MovedResource",
    "NamespaceView",
    "NewBatch",
    "NewBlueprint",
    "NewCheck",
    "NewFreeze",
    "NewGitHost",
    "NewGrant",
    "NewIntegration",
    "NewPolicy",
    "NewPolicyTest",
    "NewPrincipal",
    "NewRepository",
    "NewResource",
    "NewRun",
    "NewStorage",
    "NewSubscription",
    "NewTemplate",
    "NewToken",
    "NewVersion",
    "Node",
    "ObjectCost",
    "ObjectFilter",
    "Orphan",
    "Override",
    "Ownerless",
    "PlatformSettings",
    "PodDetails",
    "PodView",
    "PolicyChange",
    "PolicyResult",
    "PolicyView",
    "PrincipalChange",
    "PrincipalView",
    "Promotion",
    "Prospect",
    "ProviderSetting",
    "PullRequestView",
    "Reference",
    "Referrer",
    "ReferrerPage",
    "RepositoryChange",
    "RepositoryView",
    "ResourceChange",
    "ResourceFilter",
    "ResourceView",
    "RevisionView",
    "RoleTemplate",
    "RowToApply",
    "RulesPreview",
    "RunFilter",
    "RunOptions",
    "RunView",
    "SecretReference",
    "Selection",
    "ServiceView",
    "SettingsUpdate",
    "Severance",
    "Severed",
    "SideBySide",
    "SigningKeyView",
    "SlackCredentials",
    "SlackView",
    "SourceSpec",
    "StateLock",
    "StateVersionView",
    "StateView",
    "StorageChange",
    "StorageView",
    "SubscriptionView",
    "SubtreeSettings",
    "SubtreeUpdate",
    "TemplateChange",
    "TemplateReference",
    "TemplateView",
    "TokenView",
    "Trust",
    "VariableRules",
    "VersionChange",
    "VersionSummary",
    "VersionView",
    "WatchSpec",
    "WatchStatus",
    "Weekly",
    "WorkloadView",
    "as_text",
]
