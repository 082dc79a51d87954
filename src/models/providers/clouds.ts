// The three clouds. Each takes a key, and with none finds credentials the way that its own tools do.
import type { Env } from '../../config/environment.ts';
import { InputError } from '../../config/errors.ts';
import { namesFromFiles } from '../../config/file-variables.ts';
import { isClaude } from '../dialect.ts';
import { markingNumbers } from './gemini-numbers.ts';
import { firstSet, type Provider, type Variables } from './types.ts';

const AWS_REGION: Variables = ['AWS_REGION', 'AWS_DEFAULT_REGION'];
const AZURE_URL: Variables = ['AZURE_OPENAI_ENDPOINT', 'AZURE_BASE_URL'];
const GOOGLE_PROJECT: Variables = ['GOOGLE_VERTEX_PROJECT', 'GOOGLE_CLOUD_PROJECT'];
const GOOGLE_LOCATION: Variables = ['GOOGLE_VERTEX_LOCATION', 'GOOGLE_CLOUD_LOCATION'];
const KEY_FOR_PATH =
  "GOOGLE_APPLICATION_CREDENTIALS holds the key itself. Set it, with no _FILE, to the path of the key's file.";

/**
 * Every Claude from 3.7 on can write this many. Bedrock sets the whole limit aside from the account's quota,
 * so more would throttle.
 */
const CLAUDE_OUTPUT_TOKENS = 32_000;
const BEFORE_CLAUDE_3_7 = /claude-(instant|v2|3-(?!7))/i;

/** What may come from a file. The chains have `_FILE` variables of their own, such as AWS_CONFIG_FILE. */
const CHAIN_VALUES =
  /_(ID|SECRET|ACCESS_KEY|SESSION_TOKEN|PASSWORD|USERNAME|PROFILE|ARN|NAME|REGION|PROJECT|HEADER|ENDPOINT|HOST|PATH|URI|APPLICATION_CREDENTIALS)$/;

const CHAINS = { aws: /^AWS_/, azure: /^(AZURE|IDENTITY)_/, google: /^(GOOGLE|GCE)_/ };

/** Throws if one's file cannot be read. Each `required` calls it, so that this is known before a model is loaded. */
function readChain(env: Env, names: RegExp): Env {
  const fromFiles = namesFromFiles(env).filter((name) => CHAIN_VALUES.test(name));
  const own = [...Object.keys(env), ...fromFiles].filter((name) => names.test(name) && env[name]);
  return Object.fromEntries(own.map((name) => [name, env[name]]));
}

/** A credential chain reads the process's own variables, which lack those of `.env`. */
const shareWithChain = (env: Env, names: RegExp) => Object.assign(process.env, readChain(env, names));

export const bedrock: Provider = {
  label: 'Amazon Bedrock',
  keyVariables: ['AWS_BEARER_TOKEN_BEDROCK'],
  urlVariables: ['AWS_ENDPOINT_URL_BEDROCK_RUNTIME'],
  keyOptional: true,
  signInHint: 'Give Skein an IAM role, or set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY',
  required(env) {
    readChain(env, CHAINS.aws);
    return [AWS_REGION];
  },
  dialect: (modelId) =>
    isClaude(modelId)
      ? {
          cacheMarker: { bedrock: { cachePoint: { type: 'default' } } },
          // With no limit, Bedrock stops Claude at 4,096 tokens.
          outputTokens: BEFORE_CLAUDE_3_7.test(modelId) ? undefined : CLAUDE_OUTPUT_TOKENS,
        }
      : {},
  async load(connection, modelId, env) {
    shareWithChain(env, CHAINS.aws);
    const [{ createAmazonBedrock }, chain] = await Promise.all([
      import('@ai-sdk/amazon-bedrock'),
      connection.apiKey ? undefined : import('@aws-sdk/credential-provider-node'),
    ]);
    const [, region] = firstSet(env, AWS_REGION);
    const credentialProvider = chain?.defaultProvider({ clientConfig: { region } });
    return createAmazonBedrock({ ...connection, region, credentialProvider })(modelId);
  },
};

export const azure: Provider = {
  label: 'Azure OpenAI',
  keyVariables: ['AZURE_OPENAI_API_KEY', 'AZURE_API_KEY'],
  urlVariables: AZURE_URL,
  keyOptional: true,
  signInHint:
    'Give Skein a managed identity, run "az login", or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET',
  required(env) {
    readChain(env, CHAINS.azure);
    return [[...AZURE_URL, 'AZURE_RESOURCE_NAME']];
  },
  // The portal shows the address of a resource, and also that of one deployment, with a path and a query.
  completeUrl: (url) => url.replace(/(?<=[^/])(\/openai(\/.*)?|\/v1)?$/, '/openai/v1'),
  dialect: () => ({ callOptions: { azure: { store: false } }, strictTools: false }),
  async load(connection, modelId, env) {
    shareWithChain(env, CHAINS.azure);
    const [{ createAzure }, identity] = await Promise.all([
      import('@ai-sdk/azure'),
      connection.apiKey ? undefined : import('@azure/identity'),
    ]);
    const scope = 'https://cognitiveservices.azure.com/.default';
    const tokenProvider = identity?.getBearerTokenProvider(new identity.DefaultAzureCredential(), scope);
    return createAzure({ ...connection, resourceName: env.AZURE_RESOURCE_NAME, tokenProvider }).responses(modelId);
  },
};

export const vertex: Provider = {
  label: 'Vertex AI',
  keyVariables: ['GOOGLE_VERTEX_API_KEY'],
  urlVariables: ['GOOGLE_VERTEX_BASE_URL'],
  keyOptional: true,
  signInHint:
    'Give Skein a service account, run "gcloud auth application-default login", or set GOOGLE_APPLICATION_CREDENTIALS',
  required(env, modelId) {
    const { GOOGLE_APPLICATION_CREDENTIALS: path } = readChain(env, CHAINS.google);
    // A key belongs to a project, and serves only Google's own models.
    if (env.GOOGLE_VERTEX_API_KEY && !isClaude(modelId)) return [];
    // Google's library would quote the whole of it, as a file that it cannot find.
    if (path?.trimStart().startsWith('{')) throw new InputError(KEY_FOR_PATH);
    return [GOOGLE_PROJECT];
  },
  dialect: (modelId) =>
    isClaude(modelId)
      ? {
          cacheMarker: { anthropic: { cacheControl: { type: 'ephemeral' } } },
          // The package does not know Claude 4.0 by this name, and would ask for more than it can write.
          outputTokens: modelId.includes('-4@') ? CLAUDE_OUTPUT_TOKENS : undefined,
        }
      : {},
  async load({ apiKey, baseURL, fetch }, modelId, env) {
    shareWithChain(env, CHAINS.google);
    const [, project] = firstSet(env, GOOGLE_PROJECT);
    const [, location = 'global'] = firstSet(env, GOOGLE_LOCATION);
    const settings = { baseURL, fetch, project, location, googleAuthOptions: { projectId: project } };
    return isClaude(modelId)
      ? (await import('@ai-sdk/google-vertex/anthropic')).createVertexAnthropic(settings)(modelId)
      : (await import('@ai-sdk/google-vertex')).createVertex({ ...settings, apiKey, fetch: markingNumbers(fetch) })(
          modelId,
        );
  },
};
